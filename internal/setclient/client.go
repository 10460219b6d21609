package setclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var (
	reportResource   = appsetstatus.GroupVersion.WithResource("applicationsetreports")
	releasesResource = appsetstatus.GroupVersion.WithResource("applicationsetreleases")
	requestsResource = appsetstatus.GroupVersion.WithResource("applicationsetrequests")

	errNoCRD = errors.New("this cluster has no ApplicationSet CRD: is it the one that runs Argo CD?")
)

// ErrNotFound is wrapped by the error for a named set that does not exist.
var ErrNotFound = errors.New("no ApplicationSet")

// Client reads sets, and writes the annotations with which people steer them.
type Client struct {
	rest     rest.Interface
	metadata metadata.Interface
	leases   *leaseClient
}

// NewClient connects to a cluster.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // Watch paces itself.
	raw, rawErr := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	names, namesErr := metadata.NewForConfig(config)
	leases, leasesErr := newLeaseClient(config)
	return &Client{rest: raw, metadata: names, leases: leases}, cmp.Or(rawErr, namesErr, leasesErr)
}

// call sends a request about a resource in a namespace, or in all. It decodes the reply only once, since a large set
// has megabytes of reports.
func call(ctx context.Context, r *rest.Request, resource schema.GroupVersionResource, namespace string, into any) error {
	scope := ""
	if problems := rest.IsValidPathSegmentName(namespace); len(problems) > 0 {
		return fmt.Errorf("invalid namespace %q: %s", namespace, problems[0])
	} else if namespace != metav1.NamespaceAll {
		scope = "namespaces/" + namespace
	}
	// With Resource, an error would name it under the client's own group.
	reply := r.AbsPath("apis", resource.Group, resource.Version, scope, resource.Resource).SetHeader("Accept", "application/json").Do(ctx)
	body, err := reply.Raw()
	if err != nil {
		return reply.Error() // This one has the API server's own words.
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("reading %s: %w", resource.GroupResource(), err)
	}
	return nil
}

// Ping makes the cheapest request that the API server answers.
func (c *Client) Ping(ctx context.Context) error {
	return c.rest.Get().AbsPath("/version").Do(ctx).Error()
}

// Query selects sets.
type Query struct {
	// Namespace is empty for all.
	Namespace string
	// Name, if given, selects one set, which must exist.
	Name     string
	Selector string
	// AllEntries also reads the entries that did not fit in the status.
	AllEntries bool
	// Liveness also reads the Leases that tell whether a controller keeps each status true.
	Liveness bool
}

// Get returns the set that the query names.
func (c *Client) Get(ctx context.Context, query Query) (*Set, error) {
	if len(rest.IsValidPathSegmentName(query.Name)) > 0 || len(rest.IsValidPathSegmentName(query.Namespace)) > 0 {
		return nil, c.notFound(ctx, query)
	}
	var object json.RawMessage
	err := call(ctx, c.rest.Get().Name(query.Name), argo.SetResource, query.Namespace, &object)
	if apierrors.IsNotFound(err) {
		return nil, c.notFound(ctx, query)
	}
	if err != nil {
		return nil, err
	}
	found, err := c.assemble(ctx, query, []json.RawMessage{object})
	if err != nil {
		return nil, err
	}
	return &found[0], nil
}

// List returns the sets of a query, sorted by namespace and name.
func (c *Client) List(ctx context.Context, query Query) ([]Set, error) {
	if query.Name != "" {
		set, err := c.Get(ctx, query)
		if err != nil {
			return nil, err
		}
		return []Set{*set}, nil
	}
	var list struct{ Items []json.RawMessage }
	err := call(ctx, c.rest.Get().Param("labelSelector", query.Selector), argo.SetResource, query.Namespace, &list)
	if apierrors.IsNotFound(err) {
		return nil, errNoCRD
	}
	if err != nil {
		return nil, err
	}
	return c.assemble(ctx, query, list.Items)
}

// Names lists the sets of a namespace, or of all, without reading them.
func (c *Client) Names(ctx context.Context, namespace string) ([]metav1.PartialObjectMetadata, error) {
	list, err := c.metadata.Resource(argo.SetResource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// notFound points to another namespace where it can: forgetting -n is the usual cause.
func (c *Client) notFound(ctx context.Context, query Query) error {
	names, err := c.Names(ctx, metav1.NamespaceAll)
	if apierrors.IsNotFound(err) {
		return errNoCRD
	}
	hint := ""
	if i := slices.IndexFunc(names, func(n metav1.PartialObjectMetadata) bool { return n.Name == query.Name }); i >= 0 {
		hint = fmt.Sprintf(" (did you mean -n %s?)", names[i].Namespace)
	}
	return fmt.Errorf("%w %q in the namespace %q%s", ErrNotFound, query.Name, query.Namespace, hint)
}

func (c *Client) assemble(ctx context.Context, query Query, objects []json.RawMessage) ([]Set, error) {
	found := make([]Set, len(objects))
	for i, object := range objects {
		if err := json.Unmarshal(object, &found[i]); err != nil {
			return nil, fmt.Errorf("reading ApplicationSet %s/%s: %w", found[i].Namespace, found[i].Name, err)
		}
	}
	if len(found) == 0 {
		return found, nil
	}
	selector := appsetstatus.LabelSetUID
	if len(found) == 1 {
		selector += "=" + string(found[0].UID)
	}
	if !query.AllEntries {
		selector += ",!" + appsetstatus.LabelShard
	}
	reports, err := c.reports(ctx, query.Namespace, selector)
	forbidden := apierrors.IsForbidden(err)
	if err != nil && !forbidden && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for i := range found {
		set := &found[i]
		set.ManagedFields = nil
		set.ReportsForbidden = forbidden
		set.Status = appsetstatus.Assemble(set.Status, reports[owner{set.Namespace, set.UID}])
	}
	if query.Liveness {
		if _, err := c.updateLiveness(ctx, found, renewals{}); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b Set) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

// owner has the namespace so that nobody can speak for a set by labelling a report in another one.
type owner struct {
	namespace string
	uid       types.UID
}

func (c *Client) reports(ctx context.Context, namespace, selector string) (map[owner][]appsetstatus.ApplicationSetReport, error) {
	var list appsetstatus.ApplicationSetReportList
	err := call(ctx, c.rest.Get().Param("labelSelector", selector), reportResource, namespace, &list)
	byOwner := map[owner][]appsetstatus.ApplicationSetReport{}
	for _, report := range list.Items {
		key := owner{report.Namespace, types.UID(report.Labels[appsetstatus.LabelSetUID])}
		byOwner[key] = append(byOwner[key], report)
	}
	return byOwner, err
}

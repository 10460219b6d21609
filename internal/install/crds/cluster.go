package crds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const fieldManager = "appsetstatus-crds"

var errTerminating = errors.New("it is being deleted: try again when it is gone")

// cluster reads and writes the CRDs of one API server.
type cluster struct {
	client    client.Client
	discovery discovery.DiscoveryInterface
}

func connect(config *rest.Config) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The default would slow the polling down, and the requests come one at a time.
	scheme := runtime.NewScheme()
	if err := apiextensionsv1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	crdClient, clientErr := client.New(config, client.Options{Scheme: scheme})
	discoveryClient, discoveryErr := discovery.NewDiscoveryClientForConfig(config)
	if err := errors.Join(clientErr, discoveryErr); err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return &cluster{client.WithFieldOwner(crdClient, fieldManager), discoveryClient}, nil
}

func (c *cluster) get(ctx context.Context, name string) (*definition, error) {
	var crd definition
	return &crd, c.client.Get(ctx, client.ObjectKey{Name: name}, &crd)
}

// edit applies change to the live CRD, and writes only if that made a difference.
func (c *cluster) edit(ctx context.Context, name string, change func(*definition) error) (changed bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := c.get(ctx, name)
		if err != nil {
			return err
		}
		edited := live.DeepCopy()
		if err := change(edited); err != nil {
			return err
		}
		if changed = !equality.Semantic.DeepEqual(live, edited); !changed {
			return nil
		}
		return c.client.Patch(ctx, edited, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
	})
	return changed, err
}

// finish waits until a CRD is served, and then gives up the ownership of its fields. A write makes us the owner of all
// of spec.versions, and Argo CD's next server-side apply would stop at that conflict.
func (c *cluster) finish(ctx context.Context, name string) error {
	if err := c.waitUntilServed(ctx, name); err != nil {
		return err
	}
	_, err := c.edit(ctx, name, func(live *definition) error {
		others := slices.DeleteFunc(slices.Clone(live.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == fieldManager
		})
		if len(others) > 0 { // The API server ignores an empty list.
			live.ManagedFields = others
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("release the fields of CRD %s: %w", name, err)
	}
	return nil
}

// delete deletes crd unless it has changed since it was read, as it would in a takeover, and waits until it is gone.
func (c *cluster) delete(ctx context.Context, crd *definition) error {
	if err := c.client.Delete(ctx, crd, client.Preconditions{UID: &crd.UID, ResourceVersion: &crd.ResourceVersion}); err != nil {
		return err
	}
	return poll(ctx, func(ctx context.Context) error {
		live, err := c.get(ctx, crd.Name)
		if err == nil && live.UID == crd.UID {
			// The API server can forget a deletion whose first attempt failed, until the CRD changes.
			touch := fmt.Appendf(nil, `{"metadata":{"annotations":{"appsetstatus.io/deleting":"%d"}}}`, time.Now().Unix())
			return errors.Join(errors.New("it is still being deleted"), c.client.Patch(ctx, live, client.RawPatch(types.MergePatchType, touch)))
		}
		return client.IgnoreNotFound(err)
	})
}

// hasObjects reports whether any namespace has an object of any of the kinds.
func (c *cluster) hasObjects(ctx context.Context, kinds []*definition) (bool, error) {
	for _, kind := range kinds {
		live, err := c.get(ctx, kind.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(argo.GroupVersion.WithKind(live.Spec.Names.ListKind))
		if err := c.client.List(ctx, &list, client.Limit(1)); err != nil {
			// Not wrapped: a CRD that is not served gives NotFound, and must not pass for one that is absent.
			return false, fmt.Errorf("look for %s: %s", live.Spec.Names.Plural, err.Error())
		}
		if len(list.Items) > 0 {
			return true, nil
		}
	}
	return false, nil
}

// Package release does what the Helm chart cannot do with manifests: it checks an installation of Argo CD before a
// release, and edits and restores the objects that belong to Argo CD. Every step may be repeated.
package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// ModeLabel is on the chart's Deployments.
const ModeLabel = "appsetstatus.io/mode"

// controllerLabels are on the chart's Deployments and their Pods.
var controllerLabels = client.MatchingLabels{"app.kubernetes.io/name": "appsetstatus", "app.kubernetes.io/component": "controller"}

// Options say what a release looks after.
type Options struct {
	// Namespace is Argo CD's, and the release's.
	Namespace string
	// CRDs and Scripts are false for those who manage the CRDs, or argocd-cm, themselves.
	CRDs, Scripts bool
	// ClusterWide is true when the controller has rights in every namespace.
	ClusterWide bool
	// AllowStandby lets [Release.Prepare] go on although Argo CD's ApplicationSet controller has replicas.
	AllowStandby bool
	// Report is told of each change.
	Report func(line string)
}

// Release is the chart's release in one namespace.
type Release struct {
	options Options
	config  *rest.Config
	client  client.Client
	reader  *setclient.Client
}

// New connects to the cluster.
func New(config *rest.Config, options Options) (*Release, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The requests come one at a time.
	c, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	reader, err := setclient.NewClient(config)
	return &Release{options, config, client.WithFieldOwner(c, fieldManager), reader}, err
}

// Prepare checks that the controller can run with these arguments and this environment. Then it registers the scripts
// and makes the CRDs fit the mode. A [setclient.Refusal] comes before any change.
//
// The order matters. A change of argocd-cm makes Argo CD's application controller drop its cache, and v3.5.1 panics if
// it is then still looking for a new API group, such as that of the reports.
func (r *Release) Prepare(ctx context.Context, arguments []string, getenv func(string) string, scripts Scripts) error {
	surroundings, err := Survey(ctx, r.client, r.options.Namespace)
	if err != nil {
		return err
	}
	check := preflight{surroundings, r.options.Namespace, r.options.ClusterWide, r.options.AllowStandby}
	settings, err := check.run(arguments, getenv)
	if r.options.Scripts {
		err = errors.Join(err, check.scriptsWouldLast(scripts.Data))
	}
	if err != nil {
		return setclient.Refusal(err.Error())
	}
	first, err := r.editScripts(ctx, scripts)
	if err != nil {
		return err
	}
	if err = r.installCRDs(ctx, crds.Mode(settings.Mode)); err != nil && first {
		// No controller will come, and without one the scripts would hold every wave.
		_, undoErr := r.editScripts(ctx, Scripts{})
		return errors.Join(err, undoErr)
	}
	return err
}

func (r *Release) installCRDs(ctx context.Context, mode crds.Mode) error {
	if !r.options.CRDs {
		return nil
	}
	changes, err := crds.Install(ctx, r.config, mode)
	r.reportCRDs(changes...)
	if err != nil || mode == crds.Manage {
		return err
	}
	return r.restoreSetCRD(ctx)
}

// restoreSetCRD matters because nobody but a managing controller moves observedGeneration off its default of -1, which
// kstatus waits on.
func (r *Release) restoreSetCRD(ctx context.Context) error {
	others, err := r.otherReleases(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(others, manages); i >= 0 {
		r.options.Report("the ApplicationSet CRD stays extended for the release in namespace " + others[i].Namespace)
		return nil
	}
	change, err := crds.Restore(ctx, r.config)
	if err == nil {
		r.reportCRDs(change)
	}
	return err
}

// Remove undoes [Release.Prepare], and once the controller has stopped, hands the syncs back and takes its conditions off
// the sets.
func (r *Release) Remove(ctx context.Context) error {
	// The scripts go first: without the conditions, they would hold every wave.
	if _, err := r.editScripts(ctx, Scripts{}); err != nil {
		return err
	}
	if err := r.waitUntilStopped(ctx, func(corev1.Pod) bool { return true }); err != nil {
		return err
	}
	if err := r.handBack(ctx); err != nil {
		return err
	}
	others, err := r.otherReleases(ctx)
	if err != nil {
		return err
	}
	if err := r.removeConditions(ctx, others); err != nil || !r.options.CRDs {
		return err
	}
	if len(others) > 0 {
		r.options.Report("the report CRD stays for the release in namespace " + others[0].Namespace)
		return r.restoreSetCRD(ctx)
	}
	changes, err := crds.Uninstall(ctx, r.config)
	r.reportCRDs(changes...)
	return err
}

// scope is the namespace in which to list sets and Applications.
func (r *Release) scope() string {
	if r.options.ClusterWide {
		return corev1.NamespaceAll
	}
	return r.options.Namespace
}

// otherReleases returns the controllers of other Argo CDs in the cluster, with which the CRDs are shared.
func (r *Release) otherReleases(ctx context.Context) ([]appsv1.Deployment, error) {
	if !r.options.CRDs && !r.options.ClusterWide {
		return nil, nil // Nothing shared is touched, and the hook has no rights beyond its namespace.
	}
	var list appsv1.DeploymentList
	if err := r.client.List(ctx, &list, controllerLabels); err != nil {
		return nil, fmt.Errorf("looking for releases in other namespaces: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(d appsv1.Deployment) bool { return d.Namespace == r.options.Namespace }), nil
}

func (r *Release) reportCRDs(changes ...crds.Change) {
	for _, change := range changes {
		r.options.Report(fmt.Sprintf("%s %s", change.Name, change.Action))
	}
}

package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/controller"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// readResult is the result of a read. With an error, the value means nothing.
type readResult[T any] struct {
	value T
	err   error
}

func resultOf[T any](value T, err error) readResult[T] { return readResult[T]{value, err} }

// Facts are what was read of a cluster.
type Facts struct {
	namespace    string
	argoCM       readResult[*corev1.ConfigMap]
	params       readResult[map[string]string]
	deployments  readResult[[]appsv1.Deployment]
	statefulSets readResult[[]appsv1.StatefulSet]
	surroundings readResult[release.Surroundings]
	operator     readResult[*argodeploy.Instance]
	activity     readResult[setclient.Activity]
	crds         readResult[crds.States]
	// settings is nil without the chart's Deployment.
	settings     readResult[*settings]
	sets         readResult[[]setclient.Set]
	applications readResult[applications]
	// children are the sets that parents deploy, as a health script gets them. One that does not exist is nil.
	children map[client.ObjectKey]readResult[*unstructured.Unstructured]
	// trial is nil unless sources were tried.
	trial readResult[*check.Result]
}

// settings are those of the chart's controller, with what the hook would say to them.
type settings struct {
	options controller.Options
	refusal error
}

type gatherer struct {
	*Facts
	config *rest.Config
	reader client.Reader
	client *setclient.Client
}

// Gather fails only if the cluster cannot be reached or has no Argo CD in the namespace. With trySources it runs, on this
// machine, the generators of each set on which no controller reports.
func Gather(ctx context.Context, config *rest.Config, namespace string, trySources bool) (*Facts, error) {
	g := gatherer{Facts: &Facts{namespace: namespace}, config: rest.CopyConfig(config)}
	g.config.QPS = -1 // The requests come one at a time.
	var err error
	g.reader, err = client.New(g.config, client.Options{})
	if err == nil {
		g.client, err = setclient.NewClient(g.config)
	}
	if err == nil {
		err = g.readInstallation(ctx)
	}
	if err != nil {
		return nil, err
	}
	g.settings = resultOf(g.readSettings(ctx))
	g.sets = resultOf(g.readSets(ctx))
	g.applications = resultOf(g.readApplications(ctx))
	g.readChildren(ctx)
	if trySources {
		g.trial = resultOf(g.trySources(ctx))
	}
	return g.Facts, ctx.Err()
}

func (g gatherer) readInstallation(ctx context.Context) error {
	var argoCM, params corev1.ConfigMap
	g.argoCM = resultOf(&argoCM, g.reader.Get(ctx, client.ObjectKey{Namespace: g.namespace, Name: argo.SettingsConfigMap}, &argoCM))
	if err := g.argoCM.err; apierrors.IsNotFound(err) {
		return fmt.Errorf("the namespace %s has no %s: name Argo CD's with -n", g.namespace, argo.SettingsConfigMap)
	} else if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	err := g.reader.Get(ctx, client.ObjectKey{Namespace: g.namespace, Name: argo.ParamsConfigMap}, &params)
	g.params = resultOf(params.Data, client.IgnoreNotFound(err))
	var deployments appsv1.DeploymentList
	err = g.reader.List(ctx, &deployments, client.InNamespace(g.namespace))
	g.deployments = resultOf(deployments.Items, err)
	var statefulSets appsv1.StatefulSetList
	err = g.reader.List(ctx, &statefulSets, client.InNamespace(g.namespace))
	g.statefulSets = resultOf(statefulSets.Items, err)
	g.surroundings = resultOf(release.Survey(ctx, g.reader, g.namespace))
	g.operator = resultOf(argodeploy.FindInstance(ctx, g.reader, g.namespace))
	g.activity = resultOf(g.client.Activity(ctx, g.namespace))
	g.crds = resultOf(crds.Inspect(ctx, g.config))
	return nil
}

// readSettings takes those of the first Deployment, since the chart gives every shard the same.
func (g gatherer) readSettings(ctx context.Context) (*settings, error) {
	ours := g.ownDeployments()
	if len(ours) == 0 {
		return nil, g.deployments.err
	}
	resolver := argodeploy.Resolver{Reader: g.reader, Namespace: g.namespace}
	process, err := resolver.Resolve(ctx, ours[0].Spec.Template.Spec.Containers[0])
	if err != nil {
		return nil, err
	}
	options, refusal := g.surroundings.value.CheckInstalled(g.namespace, process)
	return &settings{options, refusal}, nil
}

// served has the namespaces whose sets are this Argo CD's. Without the chart's Deployment, the ConfigMap tells.
func (f *Facts) served() controller.Options {
	served := controller.Options{Namespace: f.namespace, SetNamespaces: strings.Split(f.params.value["applicationsetcontroller.namespaces"], ",")}
	if f.settings.value != nil {
		served.SetNamespaces = f.settings.value.options.SetNamespaces
	}
	return served
}

// scope is the namespace to list, for patterns of further namespaces.
func (f *Facts) scope(patterns ...string) string {
	beyondHome := func(pattern string) bool {
		return !slices.Contains([]string{"", f.namespace}, strings.TrimSpace(pattern))
	}
	if slices.ContainsFunc(patterns, beyondHome) {
		return corev1.NamespaceAll
	}
	return f.namespace
}

// scopeError says why it is not known which namespaces to look at.
func (f *Facts) scopeError() error {
	if err := cmp.Or(f.params.err, f.settings.err); err != nil {
		return fmt.Errorf("which namespaces this Argo CD serves cannot be told: %w", err)
	}
	return nil
}

func (g gatherer) readSets(ctx context.Context) ([]setclient.Set, error) {
	served := g.served()
	found, err := g.client.List(ctx, setclient.Query{Namespace: g.scope(served.SetNamespaces...), Liveness: true})
	return slices.DeleteFunc(found, func(set setclient.Set) bool { return !served.Serves(set.Namespace) }), err
}

func (g gatherer) readSet(ctx context.Context, key client.ObjectKey) (*unstructured.Unstructured, error) {
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(argo.SetKind)
	if err := g.reader.Get(ctx, key, set); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return set, nil
}

// ownDeployments returns the chart's Deployments.
func (f *Facts) ownDeployments() []appsv1.Deployment {
	return slices.DeleteFunc(slices.Clone(f.deployments.value), func(d appsv1.Deployment) bool { return !release.IsController(&d) })
}

// argoControllers returns the Deployments of Argo CD's ApplicationSet controller.
func (f *Facts) argoControllers() []appsv1.Deployment {
	return slices.DeleteFunc(slices.Clone(f.deployments.value), func(d appsv1.Deployment) bool { return !argodeploy.IsSetController(&d) })
}

// nameOf leaves out Argo CD's own namespace.
func (f *Facts) nameOf(namespace, name string) string {
	if namespace == f.namespace {
		return name
	}
	return namespace + "/" + name
}

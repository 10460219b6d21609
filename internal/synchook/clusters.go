package synchook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	enginehook "github.com/argoproj/gitops-engine/pkg/sync/hook"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	readTimeout = 5 * time.Second
	// connectionAge is how long a cluster's settings are kept, and how long one that does not answer is left alone.
	connectionAge  = 10 * time.Second
	maxConnections = 10_000
	maxClockSkew   = 5 * time.Second

	deletedEarly = "it was deleted before it was seen to end"
)

// errNoAccess marks the errors that another try would not mend.
var errNoAccess = errors.New("no access")

// Phase is how far a hook has got.
type Phase int

// A hook is also Absent if the object of its name is another Application's or another sync's, or is not made to end.
const (
	Absent Phase = iota
	Running
	Succeeded
	Failed
)

// Run is a hook as its cluster has it.
type Run struct {
	Phase   Phase
	Message string
}

// Clusters reads hooks in the clusters that Argo CD deploys to.
type Clusters struct {
	installation argo.Installation
	api          client.Reader
	local        *rest.Config
	// connections has a connect for each cluster.
	connections *cache.LRUExpireCache
}

type connect = func() (*connection, error)

type connection struct {
	api dynamic.Interface
	// scripts are the health checks in argocd-cm, by which Argo CD judges hooks too.
	scripts health.Scripts
	// instanceLabel names an object's Application where Argo CD tracks by label.
	instanceLabel string
}

// NewClusters takes a reader without a cache, and the controller's own connection, which serves for Argo CD's cluster.
func NewClusters(installation argo.Installation, api client.Reader, local *rest.Config, clock cache.Clock) *Clusters {
	return &Clusters{installation, api, local, cache.NewLRUExpireCacheWithClock(maxConnections, clock)}
}

// Read is a [Reader].
func (c *Clusters) Read(ctx context.Context, app *argo.Application, hook argo.SyncHook) (Run, error) {
	cluster := app.Placement().Destination
	cluster.Namespace = ""
	known, err := c.connectionTo(ctx, cluster)
	if errors.Is(err, argo.ErrCredentialsFromProgram) {
		return Run{}, fmt.Errorf("%w: %w", errNoAccess, err)
	} else if err != nil {
		return Run{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	object, err := known.api.Resource(hook.Resource()).Namespace(hook.Namespace).Get(ctx, hook.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return Run{}, nil
	case apierrors.IsForbidden(err):
		return Run{}, fmt.Errorf("%w: %w", errNoAccess, err)
	case err != nil:
		if ctx.Err() != nil {
			c.connections.Add(cluster, func() (*connection, error) { return nil, err }, connectionAge)
		}
		return Run{}, err
	}
	// Whoever may write an Application can name any object in its status.
	tracking := metav1.ObjectMeta{Annotations: object.GetAnnotations(), Labels: map[string]string{argo.LabelInstance: object.GetLabels()[known.instanceLabel]}}
	if argo.ParentOf(&tracking, c.installation.Namespace) != client.ObjectKeyFromObject(app) {
		return Run{}, nil
	}
	run, err := runOf(object, known.scripts)
	if hook.Type != "" || run.Phase != Running && run.Phase != Failed {
		return run, err
	}
	if overlooked, err := c.wasOverlooked(ctx, app, object); !overlooked {
		return Run{}, err
	}
	return run, nil
}

// wasOverlooked reports whether a hook that no result names is of the last whole sync, which did not see it end.
func (c *Clusters) wasOverlooked(ctx context.Context, app *argo.Application, hook *unstructured.Unstructured) (bool, error) {
	if !enginehook.HasHookFinalizer(hook) {
		return false, nil
	}
	started, err := argo.LastDeploymentStart(ctx, c.api, app)
	return err == nil && hook.GetCreationTimestamp().After(started.Add(-maxClockSkew)), err
}

func (c *Clusters) connectionTo(ctx context.Context, cluster argo.Destination) (*connection, error) {
	known, found := c.connections.Get(cluster)
	if !found {
		known = sync.OnceValues(func() (*connection, error) { return c.connect(ctx, cluster) })
		c.connections.Add(cluster, known, connectionAge)
	}
	return known.(connect)()
}

func (c *Clusters) connect(ctx context.Context, cluster argo.Destination) (*connection, error) {
	config, err := c.installation.Connection(ctx, cluster, c.local)
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // The checker bounds the requests.
	api, apiErr := dynamic.NewForConfig(config)
	settings, settingsErr := c.installation.Settings(ctx, argo.SettingsConfigMap)
	scripts, scriptsErr := health.FromConfigMap(settings)
	return &connection{api, scripts, cmp.Or(settings["application.instanceLabelKey"], argo.LabelInstance)}, errors.Join(apiErr, settingsErr, scriptsErr)
}

func runOf(hook *unstructured.Unstructured, scripts health.Scripts) (Run, error) {
	// Such a Pod succeeds by being ready once, so its present state says nothing of the sync.
	if policy, _, _ := unstructured.NestedString(hook.Object, "spec", "restartPolicy"); policy == "Always" {
		return Run{}, nil
	}
	// A delete policy or a time to live removes a hook that has ended, which would make any status read Progressing.
	deleted := hook.GetDeletionTimestamp() != nil
	hook.SetDeletionTimestamp(nil)
	status, err := engine.GetResourceHealth(hook, scripts)
	switch {
	case err != nil:
		return Run{}, err
	case status == nil, status.Status == engine.HealthStatusHealthy:
		return Run{Phase: Succeeded}, nil
	case status.Status == engine.HealthStatusDegraded, status.Status == engine.HealthStatusUnknown:
		return Run{Failed, status.Message}, nil
	case deleted:
		return Run{Failed, deletedEarly}, nil
	}
	return Run{Phase: Running}, nil
}

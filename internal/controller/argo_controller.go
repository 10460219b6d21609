package controller

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
)

// argoControllerWatch watches for Argo CD's ApplicationSet controller. The lease alone would not do, because that controller takes it
// only when it is told to.
type argoControllerWatch struct {
	deployments toolscache.Store
	changed     chan struct{}
}

func watchArgoController(ctx context.Context, restConfig *rest.Config, c *config) (*argoControllerWatch, error) {
	r := &argoControllerWatch{changed: make(chan struct{}, 1)}
	if !c.writesApplications() {
		return r, nil
	}
	apps, err := appsclient.NewForConfig(restConfig)
	if err != nil {
		return nil, err
	}
	if _, err := apps.Deployments(c.Namespace).List(ctx, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
		c.Logger.Info("Not allowed to list Deployments, so only the lease keeps this controller apart from Argo CD's")
		return r, nil
	} else if err != nil {
		return nil, fmt.Errorf("looking for Argo CD's ApplicationSet controller: %w", err)
	}
	store, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(apps.RESTClient(), "deployments", c.Namespace, fields.Everything()),
		ObjectType:    &appsv1.Deployment{},
		Handler:       eventHandler(func(_, _ client.Object) { signal(r.changed) }),
	})
	r.deployments = store
	go informer.RunWithContext(ctx)
	toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return r, nil
}

// running returns the name of a Deployment of Argo CD's controller that has replicas.
func (r *argoControllerWatch) running() string {
	if r.deployments == nil {
		return ""
	}
	pod, _ := os.Hostname()
	first := ""
	for _, object := range r.deployments.List() {
		d := object.(*appsv1.Deployment)
		hasReplicas := ptr.Deref(d.Spec.Replicas, 1) > 0 || d.Status.Replicas > 0
		if hasReplicas && argodeploy.IsSetController(d) && !ownsPod(d, pod) {
			first = min(cmp.Or(first, d.Name), d.Name)
		}
	}
	return first
}

// ownsPod is true for those who put our image into Argo CD's Deployment. A pod is named DEPLOYMENT-HASH-SUFFIX.
func ownsPod(d *appsv1.Deployment, pod string) bool {
	rest, ok := strings.CutPrefix(pod, d.Name+"-")
	return ok && strings.Count(rest, "-") == 1
}

// while returns a context that ends when what running returns is no longer the given name.
func (r *argoControllerWatch) while(ctx context.Context, name string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for r.running() == name {
			select {
			case <-ctx.Done():
				return
			case <-r.changed:
			}
		}
	}()
	return ctx, func() { cancel(); <-done }
}

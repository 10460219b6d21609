package controller

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
)

// watchRequests has an informer of its own, so that a controller starts without their CRD. Its sets say what is missing.
func watchRequests(mgr manager.Manager, namespace string, r *reconcile.Reconciler) manager.RunnableFunc {
	return func(ctx context.Context) error {
		api, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
		if err != nil {
			return err
		}
		resource := appsetstatus.GroupVersion.WithResource("applicationsetrequests")
		informer := metadatainformer.NewFilteredMetadataInformer(api, resource, namespace, 0, nil, nil).Informer()
		came := func(object any) { r.RequestChanged(object.(metav1.Object), true) }
		went := func(object any) {
			if gone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = gone.Obj
			}
			r.RequestChanged(object.(metav1.Object), false)
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: came, DeleteFunc: went}); err != nil {
			return err
		}
		err = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *toolscache.Reflector, err error) {
			if !apierrors.IsNotFound(err) {
				toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
			}
		})
		if err == nil {
			informer.RunWithContext(ctx)
		}
		return err
	}
}

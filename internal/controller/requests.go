package controller

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"sigs.k8s.io/controller-runtime/pkg/client"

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
		cameOrWent := func(before, after client.Object) {
			if before == nil || after == nil {
				r.RequestChanged(cmp.Or(after, before), after != nil)
			}
		}
		if _, err := informer.AddEventHandler(eventHandler(cameOrWent)); err != nil {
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

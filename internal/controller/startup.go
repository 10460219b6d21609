package controller

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// awaitAPIServer returns once the API server is up, or ctx has ended. Exiting would add a crash loop's delay to the
// outage, and a server that is still starting would seem to lack the CRDs.
func awaitAPIServer(ctx context.Context, restConfig *rest.Config, logger logr.Logger) error {
	const interval, timeout = time.Second, 5 * time.Second
	api, err := discovery.NewDiscoveryClientForConfig(restConfig)
	if err != nil {
		return err
	}
	said := ""
	err = wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		var code int
		err := api.RESTClient().Get().AbsPath("/readyz").Timeout(timeout).Do(ctx).StatusCode(&code).Error()
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return false, err
		}
		// Any other refusal comes from a server that is up, and the next request explains it.
		if code != 0 && code != http.StatusTooManyRequests && code < http.StatusInternalServerError {
			return true, nil
		}
		if cause := redact.Stable(err.Error()); cause != said && ctx.Err() == nil {
			said = cause
			logger.Info("Waiting for the API server", "cause", cause)
		}
		return false, nil
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The end of ctx is how the controller is told to stop.
	}
	return err
}

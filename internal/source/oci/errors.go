package oci

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// explain is [sourceerr.From] for an error of the registry library.
func explain(err error, secrets ...string) *appsetstatus.Error {
	if own, ok := errors.AsType[*appsetstatus.Error](err); ok {
		return own
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refused(refusal.StatusCode)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		err = errors.New("the registry does not speak TLS; if that is meant, set insecureOCIForceHttp in its Secret")
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // The address of a download may be signed, and differ each time.
	}
	return sourceerr.From(err, secrets...)
}

// refused leaves out the registry's own words, which may hold a token or differ from one request to the next.
func refused(status int) *appsetstatus.Error {
	failure := &appsetstatus.Error{
		Reason:  appsetstatus.ReasonSourceUnavailable,
		Message: fmt.Sprintf("the registry answered %d %s", status, http.StatusText(status)),
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Reason = appsetstatus.ReasonUnauthorized
	case http.StatusTooManyRequests:
		failure.Reason = appsetstatus.ReasonRateLimited
	}
	return failure
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && refusal.StatusCode == http.StatusNotFound
}

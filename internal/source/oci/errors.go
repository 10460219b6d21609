package oci

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const maxForeignBytes = 400

func unavailable(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, format, args...)
}

func unauthorized(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonUnauthorized, format, args...)
}

func invalid(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, format, args...)
}

func limitExceeded(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, format, args...)
}

func tooLarge(what string, limit int64) error {
	return limitExceeded("%s is larger than %d bytes (--max-git-fetch-bytes)", what, limit)
}

// typed gives a reason to an error from the library or a server, and makes its text fit for status.
func typed(err error, secrets ...string) *appsetstatus.Error {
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
	text := redact.Stable(redact.Text(err.Error(), secrets...))
	if len(text) > maxForeignBytes {
		text = strings.ToValidUTF8(text[:maxForeignBytes], "") + "..."
	}
	return &appsetstatus.Error{Reason: appsetstatus.ReasonSourceUnavailable, Message: text}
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

// within says where a failure happened.
func within(place string, err error) error {
	if errors.Is(err, argo.ErrNotChecked) {
		return fmt.Errorf("%s: %w", place, err)
	}
	cause := typed(err)
	return appsetstatus.Errorf(cause.Reason, "%s: %s", place, cause.Message)
}

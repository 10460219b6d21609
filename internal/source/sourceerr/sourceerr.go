// Package sourceerr makes the errors of sources: each has a reason, and a text that is fit for status.
package sourceerr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const maxForeignBytes = 400

// Unavailable is for a failure that may pass by itself.
func Unavailable(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, format, args...)
}

// Unauthorized is for a credential that is missing, malformed or refused.
func Unauthorized(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonUnauthorized, format, args...)
}

// Invalid is for a fault of the generator.
func Invalid(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, format, args...)
}

// LimitExceeded is for a size, a count or a time beyond its limit.
func LimitExceeded(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, format, args...)
}

// FetchTooLarge says that something of a repository or an artifact is beyond --max-git-fetch-bytes.
func FetchTooLarge(what string, limit int64) error {
	return LimitExceeded("%s is larger than %d bytes (--max-git-fetch-bytes)", what, limit)
}

// From gives a reason to an error from a library or a server, and masks the secrets in its text.
func From(err error, secrets ...string) *appsetstatus.Error {
	if own, ok := errors.AsType[*appsetstatus.Error](err); ok {
		return own
	}
	text := redact.Stable(redact.Text(err.Error(), secrets...))
	if len(text) > maxForeignBytes {
		text = strings.ToValidUTF8(text[:maxForeignBytes], "") + "..."
	}
	return &appsetstatus.Error{Reason: appsetstatus.ReasonSourceUnavailable, Message: text}
}

// Wrap says where a failure happened.
func Wrap(where string, err error) error {
	if errors.Is(err, argo.ErrNotChecked) {
		return fmt.Errorf("%s: %w", where, err)
	}
	cause := From(err)
	return appsetstatus.Errorf(cause.Reason, "%s: %s", where, cause.Message)
}

package generate

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

func invalidGenerator(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, format, args...)
}

func invalidParameters(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidParameters, format, args...)
}

func limitExceeded(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, format, args...)
}

// rowLimitError is the limit on the whole set, which unlike other failures is not the fault of one row of a matrix.
type rowLimitError struct{ error }

func (e rowLimitError) Unwrap() error { return e.error }

func (r *reading) tooManyRows(count int) error {
	return rowLimitError{limitExceeded("at least %d rows, but the limit is %d Applications a set (--max-applications)",
		count+r.options.MaxApplications-r.room, r.options.MaxApplications)}
}

// sourceError gives a reason to an error from outside the package that has none.
func sourceError(what string, err error) error {
	if _, typed := errors.AsType[*appsetstatus.Error](err); typed || errors.Is(err, argo.ErrNotChecked) {
		return err
	}
	reason := appsetstatus.ReasonSourceUnavailable
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		reason = appsetstatus.ReasonUnauthorized
	case apierrors.IsTooManyRequests(err):
		reason = appsetstatus.ReasonRateLimited
	}
	return appsetstatus.Errorf(reason, "%s: %s", what, redact.Stable(redact.Text(err.Error())))
}

// templateError restates the failure of a template inside a generator with a reason of this stage.
func templateError(reason appsetstatus.Reason, err error) error {
	if hasReason(err, appsetstatus.ReasonLimitExceeded) {
		return err
	}
	return appsetstatus.Errorf(reason, "%v", err)
}

func hasReason(err error, reason appsetstatus.Reason) bool {
	typed, ok := errors.AsType[*appsetstatus.Error](err)
	return ok && typed.Reason == reason
}

func notChecked(kind Kind) error {
	return fmt.Errorf("%s: %w", kind, argo.ErrNotChecked)
}

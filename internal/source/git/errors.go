package git

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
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

func tooLarge(what string, limit int64) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%s is larger than %d bytes (--max-git-fetch-bytes)", what, limit)
}

// bounded names what git printed too much of.
func bounded(err error, what string, limit int64) error {
	if errors.Is(err, gitcmd.ErrOutputTooLarge) {
		return tooLarge(what, limit)
	}
	return err
}

// typed gives a reason to an error from a library or a server, and makes its text fit for status.
func typed(err error, secrets ...string) *appsetstatus.Error {
	if own, ok := errors.AsType[*appsetstatus.Error](err); ok {
		return own
	}
	text := redact.Stable(redact.Text(err.Error(), secrets...))
	if len(text) > maxForeignBytes {
		text = strings.ToValidUTF8(text[:maxForeignBytes], "") + "..."
	}
	return &appsetstatus.Error{Reason: appsetstatus.ReasonSourceUnavailable, Message: text}
}

// within says where a failure happened.
func within(place string, err error) error {
	if errors.Is(err, argo.ErrNotChecked) {
		return fmt.Errorf("%s: %w", place, err)
	}
	cause := typed(err)
	return appsetstatus.Errorf(cause.Reason, "%s: %s", place, cause.Message)
}

// printable quotes text only if it would otherwise be invisible or break a line.
func printable(text string) string {
	if quoted := strconv.Quote(text); text == "" || len(quoted) != len(text)+2 {
		return quoted
	}
	return text
}

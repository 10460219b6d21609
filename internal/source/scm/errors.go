package scm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// errMalformed is a 2xx reply that is not what the API documents.
var errMalformed = sourceerr.Unavailable("the reply is not the JSON that the API documents")

// failed names the provider and the subject in err.
func (c *call) failed(err error) error {
	name := c.target.provider.title
	if c.host != "" {
		name += " at " + c.host
	}
	return prefixed(name+": "+c.target.subject+": ", err)
}

// during names the step at which err happened. The result never counts as absent: a part of the subject was missing, not
// the subject.
func during(step string, err error) error {
	// The request at which a budget runs out differs from pass to pass, and the message must not.
	if cause(err).Reason == appsetstatus.ReasonRateLimited {
		return err
	}
	return prefixed(step+": ", err)
}

func prefixed(prefix string, err error) error {
	if errors.Is(err, argo.ErrNotChecked) {
		return fmt.Errorf("%s%w", prefix, err)
	}
	typed := cause(err)
	return appsetstatus.Errorf(typed.Reason, "%s", redact.Text(prefix+typed.Message))
}

// cause drops what an SDK wrapped around a failure. Since the session turns every refusal into a typed error, an error
// of the SDK's own means that it could not decode a reply.
func cause(err error) *appsetstatus.Error {
	if typed, ok := errors.AsType[*appsetstatus.Error](err); ok {
		return typed
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return cause(sourceerr.Unavailable("stopped before the reply came"))
	}
	return cause(errMalformed)
}

func describeDecoding(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return fmt.Sprintf("%s cannot be of type %s", mismatch.Field, mismatch.Value)
	}
	return "not an object"
}

package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"

	telegram "github.com/OvyFlash/telegram-bot-api"
	"github.com/argoproj/notifications-engine/pkg/services"
	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v69/github"
	"github.com/gregdel/pushover"
	"github.com/slack-go/slack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const (
	kindWebhook      = "webhook"
	kindAlertmanager = "alertmanager"
)

// serviceKind is what is particular to one type of service.
type serviceKind struct {
	markup markup
	// maxBytes is the documented limit of a message, or zero where none is in reach.
	maxBytes int
	// resolves says that a failure opens an alert, which its recovery closes.
	resolves bool
	// send is nil where the engine's own client does all that is needed.
	send func(context.Context, *service, message) error
}

var serviceKinds = map[string]serviceKind{
	kindAlertmanager:  {resolves: true, send: sendToAlertmanager},
	"awssqs":          {markup: verbatim},
	"email":           {markup: verbatim},
	"gcppubsub":       {markup: verbatim},
	"googlechat":      {maxBytes: 4096},
	"mattermost":      {maxBytes: 16383},
	"nats":            {markup: verbatim},
	"newrelic":        {markup: verbatim},
	"opsgenie":        {maxBytes: 15000, resolves: true, send: sendToOpsgenie},
	"pagerduty":       {markup: verbatim, resolves: true, send: sendToPagerDuty},
	"pagerdutyv2":     {markup: verbatim, resolves: true, send: sendToPagerDutyEvents},
	"pushover":        {markup: verbatim, maxBytes: 1024},
	"rocketchat":      {maxBytes: 5000},
	"slack":           {markup: slackMarkup, maxBytes: 40000},
	"teams-workflows": {markup: cardMarkup},
	"telegram":        {markup: telegramMarkup, maxBytes: 4096},
	"webex":           {maxBytes: 7439},
	kindWebhook:       {send: sendToWebhook},
}

// service is one that the ConfigMap defines.
type service struct {
	serviceKind
	kind string
	// options are its definition as JSON, with the Secret's values in it.
	options []byte
	// invalid says why the definition is unusable. Its messages then wait for a correction.
	invalid error
	// slots bounds the requests under way, and so those that a service which hangs can hold.
	slots chan struct{}
}

var secretReference = regexp.MustCompile(`[$][\w-]+`)

// newService always returns a service. The error is for the log.
func newService(kind, definition string, secret *corev1.Secret) (*service, error) {
	s := &service{serviceKind: serviceKinds[kind], kind: kind, slots: make(chan struct{}, maxConcurrentSends)}
	// The engine opens a connection for each message, and by default never closes it.
	options := map[string]any{"idleConnTimeout": "5s"}
	if s.invalid = yaml.Unmarshal([]byte(definition), &options, keepNumbers); s.invalid != nil {
		return s, s.invalid
	}
	if kind == "email" && options["html"] == true {
		s.markup = htmlMarkup
	}
	var missing error
	encoded, _ := json.Marshal(options) // It came from JSON.
	s.options = secretReference.ReplaceAllFunc(encoded, func(reference []byte) []byte {
		value, found := secret.Data[string(reference[1:])]
		if !found {
			// Its name stays out of the log, since it may be the rest of a password with a $ in it.
			missing = errors.New("it has a $reference that is no key of the Secret " + secretName)
			return reference
		}
		quoted, _ := json.Marshal(strings.TrimRight(string(value), "\r\n")) // A string always encodes.
		return quoted[1 : len(quoted)-1]
	})
	_, s.invalid = services.NewService(kind, s.options)
	return s, errors.Join(s.invalid, missing)
}

func keepNumbers(decoder *json.Decoder) *json.Decoder {
	decoder.UseNumber()
	return decoder
}

func (s *service) deliver(ctx context.Context, m message) error {
	switch {
	case s.invalid != nil:
		return s.invalid
	case s.send != nil:
		return s.send(ctx, s, m)
	default:
		return s.sendByEngine(m)
	}
}

func (s *service) sendByEngine(m message) error {
	client, err := services.NewService(s.kind, s.options)
	if err != nil {
		return err
	}
	return client.Send(m.Notification, services.Destination(m.to))
}

// optionsOf decodes a definition that the engine has accepted.
func optionsOf[T any](s *service) (options T) {
	_ = yaml.Unmarshal(s.options, &options)
	return options
}

// The engine and several SDKs give a refusal only as text.
var (
	statusInError = regexp.MustCompile(`(?s)^(?:HTTP response.*? status code:?|request to .* has failed with error code|Request error:|` +
		`teams workflows webhook post error \(status|error with message: code=|Error occurred with Status code:) ?(\d{3})\b`)
	// The old service for Teams hides the status, and takes even a 202 for an error.
	finalError     = regexp.MustCompile(`configured for recipient|^teams webhook post error: |^gomail: could not send email \d+: 5\d\d|^GitHub.repoURL|^pushover: .*token`)
	temporaryError = regexp.MustCompile(`^teams webhook post error: .*\b(429|50[0234])\b`)
)

var temporarySlackErrors = []string{"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited"}

// isFinal reports whether a service has refused a message in a way that another try would not change.
func isFinal(err error) bool {
	if refusal, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		return !slices.Contains(temporarySlackErrors, refusal.Err)
	}
	if refusal, ok := errors.AsType[*textproto.Error](err); ok {
		return refusal.Code >= 500
	}
	_, isPushover := errors.AsType[pushover.Errors](err)
	code := httpStatusOf(err)
	return isPushover || code/100 == 4 && code != http.StatusRequestTimeout && code != http.StatusTooManyRequests ||
		slices.Contains([]codes.Code{codes.InvalidArgument, codes.NotFound, codes.PermissionDenied}, status.Code(err)) ||
		finalError.MatchString(err.Error()) && !temporaryError.MatchString(err.Error())
}

// httpStatusOf returns zero for an error that has none.
func httpStatusOf(err error) int {
	if refusal, ok := errors.AsType[interface {
		error
		HTTPStatusCode() int
	}](err); ok {
		return refusal.HTTPStatusCode()
	}
	if refusal, ok := errors.AsType[*telegram.Error](err); ok {
		return refusal.Code
	}
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	if refusal, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	if _, ok := errors.AsType[*services.TooManyGitHubCommitStatusesError](err); ok {
		return http.StatusUnprocessableEntity
	}
	var code int
	if match := statusInError.FindStringSubmatch(err.Error()); match != nil {
		code, _ = strconv.Atoi(match[1]) // It is three digits.
	}
	return code
}

// Package githubapp turns the GitHub App keys of one of Argo CD's Secrets into installation tokens.
package githubapp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	publicAPI     = "https://api.github.com"
	cacheBytes    = 1 << 20
	maxReplyBytes = 1 << 20
)

// Credentials identify a GitHub App.
type Credentials struct {
	AppID int64
	// InstallationID is discovered from the owner when it is zero.
	InstallationID int64
	PrivateKey     string
	// BaseURL is the API of a GitHub Enterprise Server, such as https://ghe.example.com/api/v3. Empty is github.com.
	BaseURL string
}

// Present reports whether a Secret's data is meant to name a GitHub App.
func Present(data map[string][]byte) bool {
	return len(data["githubAppID"]) > 0 || len(data["githubAppPrivateKey"]) > 0
}

// FromSecret reads a Secret's data. It fails as Unauthorized when a key is missing or malformed.
func FromSecret(data map[string][]byte) (Credentials, error) {
	text := func(key string) string { return string(bytes.TrimSpace(data[key])) }
	credentials := Credentials{PrivateKey: text("githubAppPrivateKey"), BaseURL: text("githubAppEnterpriseBaseUrl")}
	var err error
	if credentials.AppID, err = strconv.ParseInt(text("githubAppID"), 10, 64); err != nil {
		return Credentials{}, sourceerr.Unauthorized("githubAppID is missing or not a number")
	}
	if credentials.InstallationID, err = strconv.ParseInt(cmp.Or(text("githubAppInstallationID"), "0"), 10, 64); err != nil {
		return Credentials{}, sourceerr.Unauthorized("githubAppInstallationID is not a number")
	}
	if credentials.PrivateKey == "" {
		return Credentials{}, sourceerr.Unauthorized("githubAppPrivateKey is missing")
	}
	return credentials, nil
}

// Tokens keeps installation tokens until shortly before they expire. The zero value is ready for concurrent use.
type Tokens struct {
	once  sync.Once
	cache *cache.Cache
}

// Token returns a token of the App's installation. The owner, an organization or a user, is used only to discover the
// installation. Errors are *appsetstatus.Error.
func (t *Tokens) Token(ctx context.Context, transport http.RoundTripper, credentials Credentials, owner string) (string, error) {
	t.once.Do(func() { t.cache = cache.New(cache.Options{MaxBytes: cacheBytes, ForgetFailures: true}) })
	if credentials.InstallationID != 0 {
		owner = ""
	}
	key := fingerprint.Key(credentials, strings.ToLower(owner))
	token, err := t.cache.Token(ctx, key, func(ctx context.Context) (cache.Token, error) { return credentials.mint(ctx, transport, owner) })
	if err != nil {
		return "", credentials.failure(err)
	}
	return token.Value, nil
}

func (c Credentials) mint(ctx context.Context, transport http.RoundTripper, owner string) (token cache.Token, err error) {
	app, err := ghinstallation.NewAppsTransport(checkedTransport{transport}, c.AppID, []byte(c.PrivateKey))
	if err != nil {
		return token, sourceerr.Unauthorized("githubAppPrivateKey is not an RSA key in PEM format")
	}
	app.BaseURL = strings.TrimRight(cmp.Or(c.BaseURL, publicAPI), "/")
	id := c.InstallationID
	if id == 0 {
		if id, err = discover(ctx, app, owner); err != nil {
			return token, err
		}
	}
	installation := ghinstallation.NewFromAppsTransport(app, id)
	if token.Value, err = installation.Token(ctx); err != nil {
		return token, err
	}
	if token.Value == "" {
		return token, errors.New("the reply holds no token")
	}
	_, token.RefreshAt, err = installation.Expiry()
	return token, err
}

func discover(ctx context.Context, app *ghinstallation.AppsTransport, owner string) (int64, error) {
	if owner == "" {
		return 0, sourceerr.Unauthorized("set githubAppInstallationID: there is no owner to discover it from")
	}
	for _, kind := range []string{"orgs", "users"} {
		id, err := installationAt(ctx, app, app.BaseURL+"/"+kind+"/"+url.PathEscape(owner)+"/installation")
		if refusal, ok := errors.AsType[*refusalError](err); !ok || refusal.status != http.StatusNotFound {
			return id, err
		}
	}
	return 0, sourceerr.Unauthorized("it is not installed for %q", owner)
}

func installationAt(ctx context.Context, app http.RoundTripper, address string) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, err
	}
	response, err := app.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	var installation struct {
		ID int64 `json:"id"`
	}
	err = json.NewDecoder(response.Body).Decode(&installation)
	return installation.ID, err
}

func (c Credentials) failure(err error) error {
	reason, message := appsetstatus.ReasonSourceUnavailable, err.Error()
	if typed, ok := errors.AsType[*appsetstatus.Error](err); ok {
		reason, message = typed.Reason, typed.Message
	} else if refusal, ok := errors.AsType[*refusalError](err); ok {
		reason, message = refusal.reason(), refusal.Error()
	}
	return appsetstatus.Errorf(reason, "GitHub App %d: %s", c.AppID, redact.Stable(redact.Text(message)))
}

// checkedTransport turns refusals into errors, and bounds the other replies.
type checkedTransport struct{ next http.RoundTripper }

func (t checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(response.Body)
	if response.StatusCode/100 != 2 {
		throttled := response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0"
		return nil, &refusalError{url: request.URL.String(), status: response.StatusCode, throttled: throttled}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	// ghinstallation would dereference the nil that a reply of null decodes to.
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return nil, errors.New("the reply is not a JSON object")
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

type refusalError struct {
	url       string
	status    int
	throttled bool
}

func (e *refusalError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.url, e.status, http.StatusText(e.status))
}

func (e *refusalError) reason() appsetstatus.Reason {
	switch {
	case e.status == http.StatusTooManyRequests, e.status == http.StatusForbidden && e.throttled:
		return appsetstatus.ReasonRateLimited
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden, e.status == http.StatusNotFound:
		return appsetstatus.ReasonUnauthorized
	default:
		return appsetstatus.ReasonSourceUnavailable
	}
}

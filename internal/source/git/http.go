package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/githubapp"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	maxRedirects = 10
	// tokenUser is the name that GitHub wants beside a token; other servers accept any.
	tokenUser = "x-access-token"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// send repeats a request of git's to the server. The caller must close the reply.
func (v *remoteSession) send(ctx context.Context, original *http.Request, target *url.URL, replyKind string) (*http.Response, error) {
	// Git sends a long request in chunks, which some servers cannot read.
	body, err := io.ReadAll(original.Body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, original.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"User-Agent", "Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "Pragma"} {
		if value := original.Header.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	client := http.Client{Transport: roundTripper(v.roundTrip), CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The caller names the URL.
	}
	if err != nil {
		return nil, err
	}
	err = v.checkStatus(response)
	if err == nil && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+uploadPack+"-"+replyKind) {
		err = sourceerr.Unavailable("the reply is not Git's smart HTTP protocol; check the URL and the credential")
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	request.Header.Del("Referer") // It would hold the query, which may hold a token.
	switch {
	case len(via) > maxRedirects:
		return sourceerr.Unavailable("the server redirects more than %d times", maxRedirects)
	case request.URL.Scheme != "https" && via[len(via)-1].URL.Scheme == "https":
		return sourceerr.Unavailable("the server redirects from https to %s", request.URL.Scheme)
	}
	return nil
}

// checkStatus leaves the body out of its messages: error pages echo requests and hold request ids.
func (v *remoteSession) checkStatus(response *http.Response) error {
	reason, hint := appsetstatus.ReasonSourceUnavailable, ""
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNonAuthoritativeInfo: // The last is Azure DevOps' sign-in page.
		reason, hint = appsetstatus.ReasonUnauthorized, "; the credential was refused"
		if response.Request.Header.Get("Authorization") == "" {
			hint = "; no repository or repo-creds Secret that the project may use has a password or token for this server" + v.remote.access.Withheld
		}
	case http.StatusProxyAuthRequired:
		reason = appsetstatus.ReasonUnauthorized
	case http.StatusTooManyRequests:
		reason = appsetstatus.ReasonRateLimited
	case http.StatusNotFound:
		hint = "; the repository does not exist, or is hidden from the credential"
	}
	return appsetstatus.Errorf(reason, "the server answered %d %s%s", response.StatusCode, http.StatusText(response.StatusCode), hint)
}

// roundTrip adds the credential to each request itself, so that a redirect never carries it to another server.
func (v *remoteSession) roundTrip(request *http.Request) (*http.Response, error) {
	home := &v.remote.location.URL
	upgraded := request.URL.Scheme == "https" && home.Scheme == "http" && request.URL.Host == home.Host
	if !repo.SameServer(request.URL, home) && !upgraded {
		return v.transmit(request, nil)
	}
	authorization, err := v.authorization(request.Context())
	if err != nil {
		return nil, err
	}
	if authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", authorization)
	}
	return v.transmit(request, v.remote.secret)
}

func (v *remoteSession) authorization(ctx context.Context) (string, error) {
	secret, user := v.remote.secret, v.remote.location.User
	switch {
	case secret.Has("bearerToken"):
		return "Bearer " + secret.Text("bearerToken"), nil
	case secret.Text("password") != "":
		return v.basic(cmp.Or(secret.Text("username"), user.Username(), tokenUser), secret.Text("password")), nil
	case githubapp.Present(secret):
		app, err := githubapp.FromSecret(secret)
		if err != nil {
			return "", err
		}
		api := roundTripper(func(request *http.Request) (*http.Response, error) { return v.transmit(request, secret) })
		token, err := v.tokens.Token(ctx, api, app, v.remote.owner)
		return v.basic(tokenUser, token), err
	case secret.Has("gcpServiceAccountKey"):
		token, err := v.cloudToken(ctx, googleToken)
		return v.basic(token.User, token.Value), err
	case secret.IsTrue("useAzureWorkloadIdentity"):
		return v.bearer(v.cloudToken(ctx, azureWorkloadToken))
	case secret.Has("azureServicePrincipalClientSecret"):
		return v.bearer(v.cloudToken(ctx, azurePrincipalToken))
	case secret.Has("username"):
		return v.basic(secret.Text("username"), ""), nil
	case user != nil:
		password, _ := user.Password()
		return v.basic(user.Username(), password), nil
	}
	return "", nil
}

func (v *remoteSession) basic(user, password string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	v.secrets.add(password, encoded)
	return "Basic " + encoded
}

func (v *remoteSession) bearer(token cache.Token, err error) (string, error) {
	v.secrets.add(token.Value)
	return "Bearer " + token.Value, err
}

// transmit keeps no connection, so none that one credential opened can serve another. Requests are minutes apart.
func (v *remoteSession) transmit(request *http.Request, secret repo.Secret) (*http.Response, error) {
	transport := &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true, Proxy: v.remote.secret.Proxy}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if transport.TLSClientConfig, err = secret.TLSConfig(roots, v.remote.access.Authorities[request.URL.Hostname()]); err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}

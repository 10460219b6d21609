package githubapp_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/githubapp"
)

func newKey(t *testing.T) (*rsa.PublicKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 1024) //nolint:gosec // Quick to make.
	require.NoError(t, err)
	return &key.PublicKey, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

// github serves App 7, which the user octo has as installation 42, and answers for its tokens with mint.
func github(t *testing.T, mint http.HandlerFunc) githubapp.Credentials {
	public, private := newKey(t)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v3/users/octo/installation", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"id": 42}`) })
	mux.HandleFunc("POST /api/v3/app/installations/42/access_tokens", mint)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims, func(*jwt.Token) (any, error) { return public, nil })
		if err != nil || claims.Issuer != "7" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return githubapp.Credentials{AppID: 7, PrivateKey: private, BaseURL: server.URL + "/api/v3/"}
}

func numbered(lifetime time.Duration) http.HandlerFunc {
	var minted atomic.Int32
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"token": "t%d", "expires_at": %q}`, minted.Add(1), time.Now().Add(lifetime).Format(time.RFC3339))
	}
}

func reason(err error) appsetstatus.Reason { return appsetstatus.FailedWith(err, "untyped").Reason }

func TestTokenIsKeptUntilItNearlyExpires(t *testing.T) {
	for lifetime, want := range map[time.Duration]string{time.Hour: "t1 t1 ", 30 * time.Second: "t1 t2 "} {
		credentials, tokens, got := github(t, numbered(lifetime)), new(githubapp.Tokens), ""
		for range 2 {
			token, err := tokens.Token(t.Context(), http.DefaultTransport, credentials, "octo")
			require.NoError(t, err)
			got += token + " "
		}
		assert.Equal(t, want, got)
	}
}

func TestTokenIsNotServedToAnotherKeyOrOwner(t *testing.T) {
	credentials, tokens := github(t, numbered(time.Hour)), new(githubapp.Tokens)
	_, err := tokens.Token(t.Context(), http.DefaultTransport, credentials, "octo")
	require.NoError(t, err)

	_, err = tokens.Token(t.Context(), http.DefaultTransport, credentials, "other")
	require.EqualError(t, err, `GitHub App 7: it is not installed for "other"`)
	_, credentials.PrivateKey = newKey(t)
	_, err = tokens.Token(t.Context(), http.DefaultTransport, credentials, "octo")
	assert.Equal(t, appsetstatus.ReasonUnauthorized, reason(err))
}

func TestFailuresHaveReasons(t *testing.T) {
	for status, want := range map[int]appsetstatus.Reason{
		http.StatusOK:                  appsetstatus.ReasonSourceUnavailable,
		http.StatusNotFound:            appsetstatus.ReasonUnauthorized,
		http.StatusTooManyRequests:     appsetstatus.ReasonRateLimited,
		http.StatusInternalServerError: appsetstatus.ReasonSourceUnavailable,
	} {
		credentials := github(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "null", status) })
		credentials.InstallationID = 42
		_, err := new(githubapp.Tokens).Token(t.Context(), http.DefaultTransport, credentials, "")
		require.Error(t, err)
		assert.Equal(t, want, reason(err), err)
	}
}

func TestFromSecretNamesTheBadKey(t *testing.T) {
	for _, key := range []string{"githubAppID", "githubAppInstallationID", "githubAppPrivateKey"} {
		data := map[string][]byte{"githubAppID": []byte("7\n"), "githubAppInstallationID": []byte("42"), "githubAppPrivateKey": []byte("key")}
		credentials, err := githubapp.FromSecret(data)
		require.NoError(t, err)
		require.Equal(t, githubapp.Credentials{AppID: 7, InstallationID: 42, PrivateKey: "key"}, credentials)

		data[key] = map[string][]byte{"githubAppInstallationID": []byte("x")}[key]
		_, err = githubapp.FromSecret(data)
		assert.ErrorContains(t, err, key)
	}
}

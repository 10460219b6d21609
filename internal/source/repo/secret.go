package repo

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

var (
	credentialKeys = []string{
		"username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey",
		"gcpServiceAccountKey", "useAzureWorkloadIdentity", "azureServicePrincipalClientSecret",
	}
	// insecureKeys count only in a repository's own Secret, as in Argo CD.
	insecureKeys = []string{"insecure", "insecureIgnoreHostKey"}
)

// Secret is the data of a repository or repo-creds Secret. Nil stands for none.
type Secret map[string][]byte

// Text returns a value without the line break that an editor leaves.
func (s Secret) Text(key string) string { return strings.TrimRight(string(s[key]), "\r\n") }

// IsTrue reports whether a key is switched on.
func (s Secret) IsTrue(key string) bool {
	value, _ := strconv.ParseBool(s.Text(key)) // Anything else is false.
	return value
}

// Has reports whether a key is set.
func (s Secret) Has(key string) bool { return s.Text(key) != "" && s.Text(key) != "false" }

// HasCredential reports whether it has anything to log in with.
func (s Secret) HasCredential() bool { return slices.ContainsFunc(credentialKeys, s.Has) }

// IsInsecure reports whether the server's certificate or host key goes unchecked.
func (s Secret) IsInsecure() bool { return slices.ContainsFunc(insecureKeys, s.IsTrue) }

// Only returns a copy with just the given keys.
func (s Secret) Only(keys ...string) Secret {
	kept := Secret{}
	for _, key := range keys {
		kept[key] = s[key]
	}
	return kept
}

func (s Secret) without(keys ...string) Secret {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(key string, _ []byte) bool { return slices.Contains(keys, key) })
	return kept
}

// Borrowing adds a lender's credential to a Secret that has none. A credential goes only where its own project sends
// it, so the Secret of another project cannot give it a proxy or an API.
func (s Secret) Borrowing(lender Secret) Secret {
	if lender.HasCredential() && lender.Text("project") != s.Text("project") {
		return s.Only(insecureKeys...).Over(lender)
	}
	return s.Over(lender)
}

// BorrowingStrictly is [Secret.Borrowing] for registries and Helm repositories, where a project's Secret must not even
// switch off TLS checks for the platform's credential.
func (s Secret) BorrowingStrictly(lender Secret) Secret {
	if project := s.Text("project"); lender != nil && project != "" && project != lender.Text("project") {
		s = nil
	}
	return s.Borrowing(lender)
}

// Over returns s, with base supplying the keys that it lacks.
func (s Secret) Over(base Secret) Secret {
	merged := Secret{}
	maps.Copy(merged, base)
	for key, value := range s {
		if len(value) > 0 {
			merged[key] = value
		}
	}
	return merged
}

// Confidential lists what a server might echo of the Secret and of the users of further URLs, and a message must not.
func (s Secret) Confidential(users ...*url.Userinfo) []string {
	secrets := []string{s.Text("password"), s.Text("bearerToken")}
	if s.Text("password") != "" {
		secrets = append(secrets, s.Text("username")+":"+s.Text("password"))
	}
	if proxy, err := url.Parse(s.Text("proxy")); err == nil {
		users = append(users, proxy.User)
	}
	const shortestToken = 12 // Masking a name such as "git" would garble the message.
	for _, user := range users {
		password, _ := user.Password()
		secrets = append(secrets, password)
		if len(user.Username()) >= shortestToken {
			secrets = append(secrets, user.Username())
		}
	}
	return secrets
}

// TLSConfig trusts the roots and the PEM authorities of a host, or if there are none of those, the system's.
func (s Secret) TLSConfig(roots *x509.CertPool, authorities string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.IsInsecure()} //nolint:gosec // The operator's choice.
	if authorities != "" {
		config.RootCAs = roots
		if !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return nil, sourceerr.Unauthorized("the host's entry in argocd-tls-certs-cm holds no PEM certificate")
		}
	}
	if s.Has("tlsClientCertData") {
		certificate, err := tls.X509KeyPair(s["tlsClientCertData"], s["tlsClientCertKey"])
		if err != nil {
			return nil, sourceerr.Unauthorized("tlsClientCertData and tlsClientCertKey are not a PEM certificate and its key")
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// Proxy follows the Secret, or else the environment.
func (s Secret) Proxy(request *http.Request) (*url.URL, error) {
	if !s.Has("proxy") {
		return http.ProxyFromEnvironment(request)
	}
	config := httpproxy.Config{HTTPProxy: s.Text("proxy"), HTTPSProxy: s.Text("proxy"), NoProxy: s.Text("noProxy")}
	// httpproxy would take a malformed address for none, and connect directly.
	if _, err := url.Parse(config.HTTPProxy); err != nil && strings.Contains(config.HTTPProxy, "://") {
		return nil, sourceerr.Invalid("the proxy in its Secret is not a URL")
	}
	target := *request.URL
	// httpproxy never sends loopback to a proxy. Git does, unless noProxy names it.
	if host := target.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
		if slices.Contains(strings.Split(strings.ReplaceAll(config.NoProxy, " ", ""), ","), host) {
			return nil, nil
		}
		target.Host = "loopback.invalid"
	}
	return config.ProxyFunc()(&target)
}

// Get asks a Helm repository for an address, with the Secret's credential, trust and proxy. Its error does not repeat the address.
func (s Secret) Get(ctx context.Context, address, authorities string) (*http.Response, error) {
	trust, trustErr := s.TLSConfig(x509.NewCertPool(), authorities)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	var response *http.Response
	if err = cmp.Or(trustErr, err); err == nil {
		if username, password := s.Text("username"), s.Text("password"); username+password != "" {
			request.SetBasicAuth(username, password) // The client drops it on a redirect to another host.
		}
		response, err = (&http.Client{Transport: &http.Transport{Proxy: s.Proxy, TLSClientConfig: trust, DisableKeepAlives: true}}).Do(request)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	return response, err
}

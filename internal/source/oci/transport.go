package oci

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"
)

const (
	// maxMetadataBytes bounds the tokens, tags and manifests of one session together.
	maxMetadataBytes = 8 << 20
	maxHeaderBytes   = 256 << 10
)

// guardedTransport holds the library to the Secret's choice of scheme, where it would try plain HTTP on any private
// address, and bounds all that a session reads.
type guardedTransport struct {
	next      *http.Transport
	registry  string
	plainHTTP bool
	// allowance is how many more bytes may be read.
	allowance atomic.Int64
}

func newTransport(a access) (*guardedTransport, error) {
	trust := &tls.Config{InsecureSkipVerify: a.insecure} //nolint:gosec // The repository's Secret asks for it.
	if a.authorities != "" {
		trust.RootCAs = x509.NewCertPool()
		if !trust.RootCAs.AppendCertsFromPEM([]byte(a.authorities)) {
			return nil, unavailable("its entry in argocd-tls-certs-cm holds no PEM certificate")
		}
	}
	if a.clientCert != "" {
		certificate, err := tls.X509KeyPair([]byte(a.clientCert), []byte(a.clientKey))
		if err != nil {
			return nil, unauthorized("tlsClientCertData and tlsClientCertKey of its Secret are not a pair in PEM format")
		}
		trust.Certificates = []tls.Certificate{certificate}
	}
	proxy := http.ProxyFromEnvironment
	if a.proxy != "" {
		if _, err := url.Parse(a.proxy); err != nil {
			return nil, unavailable("the proxy of its Secret is not a URL")
		}
		proxyFor := (&httpproxy.Config{HTTPProxy: a.proxy, HTTPSProxy: a.proxy, NoProxy: a.noProxy}).ProxyFunc()
		proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	}
	t := &guardedTransport{
		next:      &http.Transport{Proxy: proxy, TLSClientConfig: trust, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxHeaderBytes},
		registry:  a.repository.RegistryStr(),
		plainHTTP: a.plainHTTP,
	}
	t.allowance.Store(maxMetadataBytes)
	return t, nil
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == t.registry {
		request = request.Clone(request.Context())
		request.URL.Scheme = "https"
		if t.plainHTTP {
			request.URL.Scheme = "http"
		}
	}
	if request.URL.Scheme != "https" && !t.plainHTTP {
		return nil, unavailable("the registry refers to %q without TLS", request.URL.Host)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = boundedBody{response.Body, &t.allowance}
	return response, nil
}

type boundedBody struct {
	io.ReadCloser
	allowance *atomic.Int64
}

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.allowance.Add(-int64(n)) < 0 {
		return 0, limitExceeded("the registry sent more than %d bytes of tags and manifests", maxMetadataBytes)
	}
	return n, err
}

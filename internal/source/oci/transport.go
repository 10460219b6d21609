package oci

import (
	"crypto/x509"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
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
	trust, err := a.secret.TLSConfig(x509.NewCertPool(), a.authorities)
	if err != nil {
		return nil, err
	}
	t := &guardedTransport{
		next:      &http.Transport{Proxy: a.secret.Proxy, TLSClientConfig: trust, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxHeaderBytes},
		registry:  a.repository.RegistryStr(),
		plainHTTP: a.plainHTTP(),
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
		return nil, sourceerr.Unavailable("the registry refers to %q without TLS", request.URL.Host)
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
		return 0, sourceerr.LimitExceeded("the registry sent more than %d bytes of tags and manifests", maxMetadataBytes)
	}
	return n, err
}

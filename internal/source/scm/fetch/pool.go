// Package fetch is the HTTP layer under every provider's SDK. It bounds replies, keeps credentials on their host, waits
// out rate limits, and shares replies between callers that hold the same credential.
package fetch

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
	"k8s.io/utils/lru"

	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	defaultMaxReplyBytes = 64 << 20
	defaultTimeout       = 30 * time.Second
	cacheBytes           = 32 << 20
	maxTransports        = 64
	maxHolds             = 4096
)

// Options apply to every request of a [Pool].
type Options struct {
	// RootCAs are PEM certificates that are trusted besides the system's.
	RootCAs []byte
	// ProxyURL and NoProxy replace the proxy of the environment.
	ProxyURL, NoProxy string
	// MaxReplyBytes bounds one reply after decompression; zero is 64 MiB.
	MaxReplyBytes int64
}

// Pool holds what sessions share: connections, replies, memory and rate limits.
type Pool struct {
	options    Options
	now        func() time.Time
	replies    *cache.Cache
	budget     *inflight.Budget
	holds      *lru.Cache // of *Error by caller
	writes     writeLog
	transports *lru.Cache // of *http.Transport by Route
}

// Route is how to reach a server and whether to trust it.
type Route struct {
	Insecure bool
	// CAs are PEM certificates that are trusted besides the pool's.
	CAs string
	// IgnorePoolProxy leaves the choice of a proxy to the environment.
	IgnorePoolProxy bool
}

// NewPool returns an empty pool.
func NewPool(options Options) *Pool {
	options.MaxReplyBytes = cmp.Or(options.MaxReplyBytes, defaultMaxReplyBytes)
	p := &Pool{
		options: options,
		now:     time.Now,
		budget:  inflight.NewBudget(2*options.MaxReplyBytes, errCrowded),
		holds:   lru.New(maxHolds),
		writes:  writeLog{times: lru.New(maxHolds)},
		transports: lru.NewWithEvictionFunc(maxTransports, func(_ lru.Key, transport any) {
			transport.(*http.Transport).CloseIdleConnections()
		}),
	}
	p.replies = p.newReplyCache(cacheBytes)
	return p
}

func (p *Pool) newReplyCache(maxBytes int64) *cache.Cache {
	return cache.New(cache.Options{MaxBytes: maxBytes, ForgetFailures: true, FinishAbandoned: true, Now: func() time.Time { return p.now() }})
}

func (p *Pool) transport(route Route) (*http.Transport, error) {
	if transport, ok := p.transports.Get(route); ok {
		return transport.(*http.Transport), nil
	}
	roots, err := p.roots(route)
	if err != nil {
		return nil, err
	}
	proxy, err := p.proxy(route)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:                  proxy,
		DialContext:            (&net.Dialer{Timeout: defaultTimeout}).DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: roots, InsecureSkipVerify: route.Insecure}, //nolint:gosec // The generator asks for it.
		TLSHandshakeTimeout:    defaultTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           100,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
	p.transports.Add(route, transport)
	return transport, nil
}

// roots returns nil where the system's certificates are all that is trusted.
func (p *Pool) roots(route Route) (*x509.CertPool, error) {
	if route.Insecure || len(p.options.RootCAs) == 0 && route.CAs == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if len(p.options.RootCAs) > 0 && !roots.AppendCertsFromPEM(p.options.RootCAs) {
		return nil, sourceerr.Invalid("the file of --scm-root-ca-path holds no PEM certificate")
	}
	if route.CAs != "" && !roots.AppendCertsFromPEM([]byte(route.CAs)) {
		return nil, sourceerr.Invalid("caRef holds no PEM certificate")
	}
	return roots, nil
}

func (p *Pool) proxy(route Route) (func(*http.Request) (*url.URL, error), error) {
	if route.IgnorePoolProxy || p.options.ProxyURL == "" {
		return http.ProxyFromEnvironment, nil
	}
	// httpproxy would ignore a malformed URL and connect directly.
	if parsed, err := url.Parse(p.options.ProxyURL); err != nil || parsed.Host == "" {
		return nil, sourceerr.Invalid("--scm-proxy-url is not a URL with a scheme and a host")
	}
	config := httpproxy.Config{HTTPProxy: p.options.ProxyURL, HTTPSProxy: p.options.ProxyURL, NoProxy: p.options.NoProxy}
	choose := config.ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return choose(request.URL) }, nil
}

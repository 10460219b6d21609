package git

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	uploadPack  = "git-upload-pack"
	refsQuery   = "service=" + uploadPack
	flushPacket = "0000"
	// passHeader keeps other processes of the machine from using the proxy.
	passHeader = "X-Relay-Pass" //nolint:gosec // The name of a header.
	// largeListingBytes is the size from which listings take turns: git holds one in several times its size.
	largeListingBytes = 1 << 20
)

// httpProxy passes git's requests to the server. Git's own HTTP client would need a TLS key in a file, would carry a token
// across a redirect, and bounds no reply.
type httpProxy struct {
	*remoteSession
	pass string

	// mu is held for each request, and guards the rest.
	mu sync.Mutex
	// base is where redirects led.
	base               *url.URL
	releaseListingSlot func()
}

func listenOnLoopback(ctx context.Context) (net.Listener, error) {
	return listen(ctx, "tcp", "127.0.0.1:0")
}

// listen returns a listener that is closed when ctx ends.
func listen(ctx context.Context, network, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = listener.Close() })
	}
	return listener, err
}

func (v *remoteSession) connectHTTP(ctx context.Context) error {
	listener, err := listenOnLoopback(ctx)
	if err != nil {
		return err
	}
	base := v.remote.location.URL
	base.User = nil
	r := &httpProxy{remoteSession: v, pass: rand.Text(), base: &base, releaseListingSlot: func() {}}
	server := &http.Server{
		ReadHeaderTimeout: v.options.Timeout,
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.serve(ctx, w, request) }),
	}
	go func() { _ = server.Serve(listener) }() // It ends with the listener.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	v.ownAddress = "http://" + listener.Addr().String()
	v.setOrigin(v.ownAddress, "http")
	v.set("http.extraHeader", passHeader+": "+r.pass)
	return nil
}

func (r *httpProxy) serve(ctx context.Context, w http.ResponseWriter, request *http.Request) {
	if subtle.ConstantTimeCompare([]byte(request.Header.Get(passHeader)), []byte(r.pass)) != 1 {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseListingSlot()
	// Before a request of more than a megabyte, git sends an empty one to learn whether it must log in. It need not.
	if request.Method == http.MethodPost && request.ContentLength == int64(len(flushPacket)) {
		return
	}
	if err := r.forward(ctx, w, request); err != nil {
		r.fail(err)
	}
}

// forward reads the whole reply to disk before git sees it, so that a server that stalls holds nothing that others need.
func (r *httpProxy) forward(ctx context.Context, w http.ResponseWriter, request *http.Request) error {
	response, err := r.ask(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	spool, err := os.CreateTemp(r.scratch, "")
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	size, err := io.Copy(spool, io.TeeReader(response.Body, r.remoteSession))
	if err != nil {
		return err
	}
	if size == 0 {
		return sourceerr.Unavailable("the reply ended early")
	}
	if request.Method == http.MethodGet && size > largeListingBytes {
		if err := r.acquireListingSlot(ctx); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	_, _ = io.Copy(w, io.NewSectionReader(spool, 0, size)) // If git stops reading, it says why.
	return nil
}

// acquireListingSlot holds the turn until git asks again or ends.
func (r *httpProxy) acquireListingSlot(ctx context.Context) error {
	select {
	case r.largeListing <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	r.releaseListingSlot = sync.OnceFunc(func() { <-r.largeListing })
	context.AfterFunc(ctx, r.releaseListingSlot)
	return nil
}

func (r *httpProxy) ask(ctx context.Context, request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodPost {
		return r.send(ctx, request, r.base.JoinPath(uploadPack), "result")
	}
	target := r.base.JoinPath("info/refs")
	target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+refsQuery, "&")
	response, err := r.send(ctx, request, target, "advertisement")
	if err == nil {
		r.base = response.Request.URL.JoinPath("../..")
		r.base.RawQuery = strings.TrimSuffix(strings.TrimSuffix(r.base.RawQuery, refsQuery), "&")
	}
	return response, err
}

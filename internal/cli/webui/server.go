package webui

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// requestTimeout bounds how long the page shows a verdict from an API server that has gone silent. It also ends each
// watch, so that a stream has a line at least this often.
const requestTimeout = 30 * time.Second

// Server serves the page on loopback, with the rights of whoever started it.
type Server struct {
	listener net.Listener
	handler  http.Handler
	token    string
}

// Listen takes a port of 127.0.0.1, or a free one for zero.
func Listen(config *rest.Config, port int, settings Settings) (*Server, error) {
	if err := checkArgoCDURL(settings.ArgoCDURL); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	client, err := setclient.NewClient(config)
	if err != nil {
		return nil, err
	}
	files, err := fs.Sub(page, "dist/page")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	server := &Server{listener: listener, token: rand.Text()}
	access := guard{host: listener.Addr().String(), token: server.token, pageKey: rand.Text()}
	api := api{client: client, settings: settings}

	mux := http.NewServeMux()
	mux.Handle("GET /", access.page(http.FileServerFS(files)))
	mux.Handle("GET /api/settings", access.api(api.serveSettings))
	mux.Handle("GET /api/sets", access.api(api.streamSets))
	mux.Handle("GET /api/sets/{namespace}/{name}", access.api(api.streamSet))
	mux.Handle("GET /api/sets/{namespace}/{name}/history", access.api(api.serveHistory))
	mux.Handle("POST /api/sets/{namespace}/{name}/{action}/right", access.api(api.checkRight))
	mux.Handle("POST /api/sets/{namespace}/{name}/{action}", access.api(api.act))
	server.handler = access.sameOrigin(mux)
	return server, nil
}

// checkArgoCDURL returns an error unless the address is empty or one to link to.
func checkArgoCDURL(address string) error {
	parsed, err := url.Parse(address)
	isWeb := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
	if address != "" && !isWeb {
		return fmt.Errorf("the address of Argo CD must start with https:// or http://, and %q does not", address)
	}
	return nil
}

// argoCDURLTimeout keeps an unreachable cluster from holding up the page that says so.
const argoCDURLTimeout = 5 * time.Second

// FindArgoCDURL returns nothing if it may not read argocd-cm, or finds no address there.
func FindArgoCDURL(ctx context.Context, config *rest.Config, namespace string) string {
	ctx, cancel := context.WithTimeout(ctx, argoCDURLTimeout)
	defer cancel()
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return ""
	}
	for _, home := range slices.Compact([]string{namespace, "argocd"}) {
		settings, err := client.ConfigMaps(home).Get(ctx, argo.SettingsConfigMap, metav1.GetOptions{})
		if err == nil && checkArgoCDURL(settings.Data["url"]) == nil {
			return settings.Data["url"]
		}
	}
	return ""
}

// URL is the address that lets a browser in.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/?token=" + s.token }

// Serve returns when ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s.handler, ReadHeaderTimeout: requestTimeout, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// endpoints serve metrics, probes and the webhook. They outlive the manager, so that they answer during a stand-by too.
type endpoints struct {
	servers map[net.Listener]http.Handler
	// address is one that this process listens on, if there is any.
	address string

	term    atomic.Pointer[term]
	standby atomic.Value
}

// term is what a running manager offers the endpoints.
type term struct {
	metrics prometheus.Gatherer
	webhook http.Handler
	synced  atomic.Bool
}

func listen(c *config) (*endpoints, error) {
	e := &endpoints{servers: map[net.Listener]http.Handler{}}
	e.standby.Store("")
	for _, endpoint := range []struct {
		flag, address string
		handler       http.Handler
	}{
		{"metrics-addr", c.MetricsAddr, e.metrics(c.Profiling)},
		{"probe-addr", c.ProbeAddr, e.probes()},
		{"webhook-addr", c.WebhookAddr, http.HandlerFunc(e.webhook)},
	} {
		if endpoint.address == "0" || endpoint.address == "" {
			continue
		}
		listener, err := net.Listen("tcp", endpoint.address)
		if err != nil {
			for opened := range e.servers {
				_ = opened.Close()
			}
			return nil, fmt.Errorf("--%s: %w", endpoint.flag, err)
		}
		e.servers[listener] = endpoint.handler
		e.address = cmp.Or(e.address, listener.Addr().String())
	}
	return e, nil
}

func (e *endpoints) serve(ctx context.Context) error {
	var group errgroup.Group
	for listener, handler := range e.servers {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		group.Go(func() error {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (e *endpoints) standingBy(message string) { e.standby.Store(message) }

func (e *endpoints) metrics(profiling bool) http.Handler {
	own := prometheus.NewRegistry()
	own.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "appsetstatus_standby", Help: "1 while the controller stands by because Argo CD's own has replicas.",
	}, func() float64 {
		if e.standby.Load() == "" {
			return 0
		}
		return 1
	}))
	mux := http.NewServeMux()
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, request *http.Request) {
		gatherers := prometheus.Gatherers{runtimemetrics.Registry, own}
		if current := e.term.Load(); current != nil {
			gatherers = append(gatherers, current.metrics)
		}
		promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{}).ServeHTTP(w, request)
	})
	if profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	}
	return mux
}

func (e *endpoints) probes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		// Standing by counts as ready, or a takeover could not begin by installing.
		if message := e.standby.Load(); message != "" {
			_, _ = fmt.Fprintln(w, message)
		} else if current := e.term.Load(); current != nil && current.synced.Load() {
			_, _ = fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, "the caches are not filled yet", http.StatusServiceUnavailable)
		}
	})
	return mux
}

func (e *endpoints) webhook(w http.ResponseWriter, request *http.Request) {
	if current := e.term.Load(); current != nil && current.synced.Load() {
		current.webhook.ServeHTTP(w, request)
		return
	}
	http.Error(w, "the controller is starting", http.StatusServiceUnavailable)
}

package scm

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

// githubMetrics have the names and labels of Argo CD's, for the dashboards that are built on those.
type githubMetrics struct {
	requests                      *prometheus.CounterVec
	duration                      *prometheus.HistogramVec
	remaining, limit, used, reset *prometheus.GaugeVec
}

func newGitHubMetrics(registerer prometheus.Registerer) *githubMetrics {
	if registerer == nil {
		return nil
	}
	const prefix = "argocd_github_api_"
	factory := promauto.With(registerer)
	labels := func(more ...string) []string {
		return append([]string{"endpoint", "appset_namespace", "appset_name"}, more...)
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + "rate_limit_" + name, Help: help}, labels("resource"))
	}
	return &githubMetrics{
		requests: factory.NewCounterVec(
			prometheus.CounterOpts{Name: prefix + "requests_total", Help: "Requests sent to GitHub."}, labels("method", "status")),
		duration: factory.NewHistogramVec(
			prometheus.HistogramOpts{Name: prefix + "request_duration_seconds", Help: "How long GitHub took to reply."}, labels("method")),
		remaining: gauge("remaining", "Requests left until the rate limit resets."),
		limit:     gauge("limit", "Requests allowed between two resets of the rate limit."),
		used:      gauge("used", "Requests spent since the rate limit was reset."),
		reset:     gauge("reset_seconds", "Seconds from the last reply until the rate limit resets."),
	}
}

func (m *githubMetrics) record(request Request, exchange fetch.Exchange) {
	// A label value that is not UTF-8 would panic.
	endpoint := strings.ToValidUTF8(exchange.Path, "?")
	resource := strings.ToValidUTF8(cmp.Or(exchange.Header.Get("X-RateLimit-Resource"), "core"), "?")
	labels := func(more ...string) []string {
		return append([]string{endpoint, request.Namespace, request.SetName}, more...)
	}
	m.requests.WithLabelValues(labels(exchange.Method, strconv.Itoa(exchange.Status))...).Inc()
	m.duration.WithLabelValues(labels(exchange.Method)...).Observe(exchange.Duration.Seconds())

	set := func(gauge *prometheus.GaugeVec, header string, since int64) {
		if value, err := strconv.ParseInt(exchange.Header.Get(header), 10, 64); err == nil {
			gauge.WithLabelValues(labels(resource)...).Set(float64(max(value-since, 0)))
		}
	}
	set(m.remaining, "X-RateLimit-Remaining", 0)
	set(m.limit, "X-RateLimit-Limit", 0)
	set(m.used, "X-RateLimit-Used", 0)
	set(m.reset, "X-RateLimit-Reset", time.Now().Unix())
}

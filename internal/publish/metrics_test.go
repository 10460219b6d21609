package publish

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

func TestMetricsThatArgoCDsDashboardsRead(t *testing.T) {
	m := NewMetrics(nil)
	scrape := func() string {
		recorder := httptest.NewRecorder()
		promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		return recorder.Body.String()
	}
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "shop"}}
	synced := &plan.Step{Operation: []byte("{}")}
	synced.Rollout = &appsetstatus.Rollout{Wave: new(2)}
	m.record(set, Update{ApplicationStatus: []argo.RolloutEntry{{Step: "1", Status: "Healthy"}, {Step: "1", Status: "Healthy"}, {Step: "2", Status: "Pending"}}})
	m.ObserveStepSyncs(set, []apply.Result{{Step: synced, Succeeded: true}, {Step: synced}, {Step: &plan.Step{}, Succeeded: true}}, time.Second)
	m.ObserveStepSyncs(set, []apply.Result{{Step: synced}}, time.Second)
	m.ObservePass(set, 3*time.Second)

	for _, line := range []string{
		`argocd_appset_progressive_sync_app_status{name="shop",namespace="argocd",progressiveStatus="Healthy",step="1"} 2`,
		`argocd_appset_progressive_sync_app_status{name="shop",namespace="argocd",progressiveStatus="Pending",step="2"} 1`,
		`argocd_appset_progressive_sync_syncs_triggered_total{name="shop",namespace="argocd",step="2"} 1`,
		`argocd_appset_progressive_sync_detection_to_trigger_seconds_count{name="shop",namespace="argocd"} 1`,
		`argocd_appset_reconcile_bucket{name="shop",namespace="argocd",le="2.5"} 0`,
		`argocd_appset_reconcile_bucket{name="shop",namespace="argocd",le="4"} 1`,
		`argocd_appset_reconcile_bucket{name="shop",namespace="argocd",le="10"} 1`,
	} {
		assert.Contains(t, scrape(), line+"\n")
	}
	m.Forget(client.ObjectKeyFromObject(set))
	assert.Empty(t, scrape())
}

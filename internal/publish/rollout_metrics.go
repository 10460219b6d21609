package publish

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// This file has the metrics that Argo CD 3.6 has for RollingSync, with its labels and buckets.

var stepStatusMetric = describeSetMetric("argocd_appset_progressive_sync_app_status",
	"Applications of the set, by their RollingSync step and their status in it.", "step", "progressiveStatus")

type stepStatus struct{ step, status string }

func countStepStatuses(entries []argo.RolloutEntry) map[stepStatus]int {
	counts := map[stepStatus]int{}
	for i := range entries {
		counts[stepStatus{entries[i].Step, entries[i].Status}]++
	}
	return counts
}

type syncMetrics struct {
	started *prometheus.CounterVec
	delay   *prometheus.HistogramVec
}

func newSyncMetrics() syncMetrics {
	return syncMetrics{
		started: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "argocd_appset_progressive_sync_syncs_triggered_total", Help: "Syncs that a RollingSync step has started.",
		}, []string{"namespace", "name", "step"}),
		delay: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "argocd_appset_progressive_sync_detection_to_trigger_seconds",
			Help:    "Seconds from the start of a pass that finds syncs to be due until it has started them.",
			Buckets: []float64{0.05, 0.1, 0.15, 0.5, 1, 5},
		}, []string{"namespace", "name"}),
	}
}

func (m syncMetrics) forget(key client.ObjectKey) {
	m.started.DeletePartialMatch(prometheus.Labels{"namespace": key.Namespace, "name": key.Name})
	m.delay.DeleteLabelValues(key.Namespace, key.Name)
}

// ObserveStepSyncs records the syncs that a batch of writes has started under RollingSync, and how far into its pass.
func (m *Metrics) ObserveStepSyncs(set *argo.ApplicationSet, results []apply.Result, sincePassBegan time.Duration) {
	anyStarted := false
	for _, result := range results {
		if step := result.Step; result.Succeeded && step.Operation != nil && step.Rollout != nil && step.Rollout.Wave != nil {
			m.syncs.started.WithLabelValues(set.Namespace, set.Name, strconv.Itoa(*step.Rollout.Wave)).Inc()
			anyStarted = true
		}
	}
	if anyStarted {
		m.syncs.delay.WithLabelValues(set.Namespace, set.Name).Observe(sincePassBegan.Seconds())
	}
}

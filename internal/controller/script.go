package controller

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/setscript"
)

const scriptMissingMessage = "argocd-cm lacks the appsetstatus health script for ApplicationSets, so sync waves do not wait for " +
	"their Applications. 'appsetstatus doctor' says what removes it, and how to put it back"

// scriptWatch tells when the health script for sets has gone from argocd-cm. Nothing else would: waves just stop waiting.
type scriptWatch struct {
	cache     cache.Cache
	namespace string
	// expected is true once the script has been seen, or from the start if the options say so. It outlasts the manager.
	expected *atomic.Bool
	events   record.EventRecorder
	metrics  prometheus.Registerer
	logger   logr.Logger
}

func (w scriptWatch) addTo(mgr manager.Manager) error {
	changed := make(chan struct{}, 1)
	return startWatching(mgr, func(ctx context.Context) error { return w.run(ctx, changed) }, func(before, after client.Object) {
		if cmp.Or(after, before).GetName() == argo.SettingsConfigMap {
			signal(changed)
		}
	}, &corev1.ConfigMap{})
}

func (w scriptWatch) run(ctx context.Context, changed <-chan struct{}) error {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "appsetstatus_health_script_missing", Help: "1 while argocd-cm lacks the health script for sets that it had, or should have.",
		ConstLabels: prometheus.Labels{"namespace": w.namespace},
	})
	missing := w.update(ctx, gauge, false)
	if err := w.metrics.Register(gauge); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			missing = w.update(ctx, gauge, missing)
		}
	}
}

func (w scriptWatch) update(ctx context.Context, gauge prometheus.Gauge, wasMissing bool) (missing bool) {
	settings := &corev1.ConfigMap{}
	settings.Namespace = w.namespace
	settings.Name = argo.SettingsConfigMap
	if err := w.cache.Get(ctx, client.ObjectKeyFromObject(settings), settings); client.IgnoreNotFound(err) != nil {
		return wasMissing // The cache has stopped.
	}
	_, state, _ := setscript.In(settings.Data)
	if state.Ours() {
		w.expected.Store(true)
	}
	missing = w.expected.Load() && !state.Ours()
	switch {
	case missing && !wasMissing:
		gauge.Set(1)
		w.logger.Info(scriptMissingMessage)
		w.events.Event(settings, corev1.EventTypeWarning, "HealthScriptMissing", scriptMissingMessage)
	case wasMissing && !missing:
		gauge.Set(0)
		w.events.Event(settings, corev1.EventTypeNormal, "HealthScriptRestored", "argocd-cm has the health script for ApplicationSets again")
	}
	return missing
}

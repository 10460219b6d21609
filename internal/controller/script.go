package controller

import (
	"context"
	"sync/atomic"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// Start runs on the leader.
func (w scriptWatch) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	notify := func(object any) {
		if name, _ := toolscache.DeletionHandlingObjectToName(object); name.Name == argo.SettingsConfigMap {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
	informer, err := w.cache.GetInformer(ctx, &corev1.ConfigMap{})
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, now any) { notify(now) }})
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The end of ctx is how the controller is told to stop.
	} else if err != nil {
		return err
	}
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

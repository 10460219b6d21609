package publish

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func describeSetMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"namespace", "name"}, labels...), nil)
}

var (
	infoMetric = describeSetMetric("argocd_appset_info",
		"Always 1, with the reason of the set's ResourcesUpToDate condition.", "resource_update_status")
	ownedMetric = describeSetMetric("argocd_appset_owned_applications",
		"Applications that the set owns.")
	applicationsMetric = describeSetMetric("appsetstatus_applications",
		"Entries of the set, by the condition that explains them.", "stage", "status", "reason")
	conditionMetric = describeSetMetric("appsetstatus_set_condition",
		"1 while the set's Ready, Reconciling or Stalled condition is True, else 0.", "type")
	heldMetric = describeSetMetric("appsetstatus_held_deletions",
		"Applications that are no longer generated and whose deletion is held.")

	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
)

// Metrics has no label for each Application, of which there may be tens of thousands.
type Metrics struct {
	Registry *prometheus.Registry
	// Owners says that entries have owners to count.
	Owners bool

	mutex sync.Mutex
	sets  map[client.ObjectKey]*snapshot

	labelKeys    []string
	labelsMetric *prometheus.Desc
	passes       *prometheus.HistogramVec
	requests     *prometheus.CounterVec
	syncs        syncMetrics
}

// snapshot is what the metrics show of one set. It never changes.
type snapshot struct {
	labels               map[string]string
	owned, heldDeletions int
	conditions           []appsetstatus.Condition
	// counts goes over every entry, and so waits for a scrape: a status changes far more often.
	counts func() counts
}

type counts struct {
	// causes counts the entries by the condition that explains them.
	causes map[cause]int
	steps  map[stepStatus]int
	gates  gates
	owners map[ownerState]int
}

type cause struct {
	stage  string
	status metav1.ConditionStatus
	reason appsetstatus.Reason
}

// NewMetrics shows the given labels of sets in argocd_appset_labels.
func NewMetrics(labelKeys []string) *Metrics {
	m := &Metrics{
		Registry: prometheus.NewRegistry(), sets: map[client.ObjectKey]*snapshot{}, syncs: newSyncMetrics(),
		passes: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "argocd_appset_reconcile", Help: "Seconds that a pass over the set took.",
			// Argo CD has Prometheus's default buckets.
			Buckets: slices.Sorted(slices.Values(slices.Concat(prometheus.DefBuckets, []float64{2, 4, 8, 16, 64}))),
		}, []string{"namespace", "name"}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "appsetstatus_source_requests_total", Help: "Requests to Git and other sources, by result: Success or the reason of the failure.",
		}, []string{"source", "result"}),
	}
	var names []string
	for _, key := range labelKeys {
		if name := "label_" + notInLabelName.ReplaceAllString(key, "_"); !slices.Contains(names, name) {
			m.labelKeys, names = append(m.labelKeys, key), append(names, name)
		}
	}
	m.labelsMetric = describeSetMetric("argocd_appset_labels", "Always 1, with the set's labels that --metrics-applicationset-labels names.", names...)
	m.Registry.MustRegister(m, m.passes, m.requests, m.syncs.started, m.syncs.delay)
	return m
}

func (m *Metrics) record(set *argo.ApplicationSet, update Update) {
	status := update.Status
	s := &snapshot{labels: set.Labels, owned: len(update.Owned.Names), conditions: status.Conditions}
	if status.HeldDeletions != nil {
		s.heldDeletions = status.HeldDeletions.Count
	}
	steps, paused := update.ApplicationStatus, maps.Clone(update.Owned.paused) // The next pass changes it in place.
	s.counts = sync.OnceValue(func() counts { return m.count(set, &status, steps, paused) })
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.sets[client.ObjectKeyFromObject(set)] = s
}

func (m *Metrics) count(set *argo.ApplicationSet, status *appsetstatus.Status, steps []argo.RolloutEntry, paused map[string]bool) counts {
	entries := status.Applications
	c := counts{causes: map[cause]int{}, steps: countStepStatuses(steps), gates: countGates(set, status, paused)}
	if m.Owners {
		c.owners = countOwners(entries)
	}
	for i := range entries {
		condition := entries[i].Cause()
		c.causes[cause{condition.Type, condition.Status, condition.Reason}]++
	}
	return c
}

// ObservePass records how long a pass took.
func (m *Metrics) ObservePass(set *argo.ApplicationSet, took time.Duration) {
	m.passes.WithLabelValues(set.Namespace, set.Name).Observe(took.Seconds())
}

// Forget drops the series of a set that is gone.
func (m *Metrics) Forget(key client.ObjectKey) {
	m.passes.DeleteLabelValues(key.Namespace, key.Name)
	m.syncs.forget(key)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.sets, key)
}

// CountRequest records a request to a source.
func (m *Metrics) CountRequest(source string, err error) {
	result := "Success"
	if err != nil {
		result = string(appsetstatus.FailedWith(err, appsetstatus.ReasonSourceUnavailable).Reason)
	}
	m.requests.WithLabelValues(source, result).Inc()
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		infoMetric, ownedMetric, m.labelsMetric, applicationsMetric, conditionMetric, heldMetric, stepStatusMetric,
		pausedMetric, pausedApplicationsMetric, awaitingApprovalMetric, ownerMetric,
	} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(samples chan<- prometheus.Metric) {
	m.mutex.Lock()
	sets := maps.Clone(m.sets)
	m.mutex.Unlock()
	for key, last := range sets {
		gauge := func(description *prometheus.Desc, value float64, labels ...string) {
			samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, append([]string{key.Namespace, key.Name}, labels...)...)
		}
		counted := last.counts()
		gauge(infoMetric, 1, cmp.Or(string(appsetstatus.FindCondition(last.conditions, argo.ConditionResourcesUpToDate).Reason), "Unknown"))
		gauge(ownedMetric, float64(last.owned))
		gauge(heldMetric, float64(last.heldDeletions))
		gauge(pausedMetric, map[bool]float64{true: 1}[counted.gates.paused])
		gauge(pausedApplicationsMetric, float64(counted.gates.pausedApplications))
		gauge(awaitingApprovalMetric, float64(counted.gates.awaitingApproval))
		for _, conditionType := range []string{string(appsetstatus.Ready), appsetstatus.ConditionReconciling, appsetstatus.ConditionStalled} {
			holds := appsetstatus.FindCondition(last.conditions, conditionType).State().IsTrue()
			gauge(conditionMetric, map[bool]float64{true: 1}[holds], conditionType)
		}
		for cause, count := range counted.causes {
			gauge(applicationsMetric, float64(count), cause.stage, string(cause.status), string(cause.reason))
		}
		for of, count := range counted.owners {
			gauge(ownerMetric, float64(count), of.owner, of.state)
		}
		for at, count := range counted.steps {
			gauge(stepStatusMetric, float64(count), at.step, at.status)
		}
		if len(m.labelKeys) > 0 {
			values := make([]string, len(m.labelKeys))
			for i, labelKey := range m.labelKeys {
				values[i] = last.labels[labelKey]
			}
			gauge(m.labelsMetric, 1, values...)
		}
	}
}

// Package analysis has Argo Rollouts decide gates. It makes an AnalysisRun of an AnalysisTemplate for each group, lane
// and release, and reads the verdicts.
package analysis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Poll is how often the runs are read while a group waits for one. A watch would need their CRD at the start.
const Poll = 5 * time.Second

// annotationOf says, as JSON, what a run analyses.
const annotationOf = "appsetstatus.io/analysis-of"

var errNotInstalled = errors.New("the CRDs of Argo Rollouts are not installed")

// Owner is the set, as its publisher has it.
type Owner interface {
	Set() *argo.ApplicationSet
	OwnedMeta(suffix string) metav1.ObjectMeta
	Tell(ctx context.Context, eventType, reason, message string)
}

// key identifies a run.
type key struct {
	rollout.AnalysisScope
	Release int `json:"release"`
}

// Runs are those of one set.
type Runs struct {
	// API must not read from a cache.
	API   client.Client
	Owner Owner

	// gates has the last verdict of each, and names the objects of those that exist.
	gates map[key]appsetstatus.Gate
	names map[key]string
	// readAt is zero unless a group waited when they were last followed.
	readAt time.Time
}

// Verdicts returns those that are known.
func (r *Runs) Verdicts() (verdicts map[rollout.AnalysisScope][]rollout.Verdict) {
	for _, k := range slices.SortedFunc(maps.Keys(r.gates), func(a, b key) int { return cmp.Compare(a.Release, b.Release) }) {
		if verdicts == nil {
			verdicts = map[rollout.AnalysisScope][]rollout.Verdict{}
		}
		verdicts[k.AnalysisScope] = append(verdicts[k.AnalysisScope], rollout.Verdict{Gate: r.gates[k], Release: k.Release})
	}
	return verdicts
}

// Follow starts the analyses that are due, and reads those that have begun. It returns when the set is to plan again,
// which is zero if none is due. Whatever goes wrong leaves a gate pending, with the cause.
func (r *Runs) Follow(ctx context.Context, due []rollout.Analysis, history release.History, now time.Time) (replanAt time.Time) {
	if len(due) == 0 {
		r.readAt = time.Time{}
		return time.Time{}
	}
	unknown := func(a rollout.Analysis) bool { return r.gates[key{a.AnalysisScope, a.Release}].Name == "" }
	if next := r.readAt.Add(Poll); now.Before(next) && !slices.ContainsFunc(due, unknown) {
		return next
	}
	before := maps.Clone(r.gates)
	readErr := r.read(ctx)
	for _, analysis := range due {
		k, err := key{analysis.AnalysisScope, analysis.Release}, readErr
		if err == nil && r.names[k] == "" {
			err = r.start(ctx, k, analysis)
		}
		if meta.IsNoMatchError(err) {
			err = errNotInstalled
		}
		if err != nil {
			r.gates[k] = appsetstatus.Gate{Name: k.Template, Verdict: appsetstatus.GatePending, Message: "the analysis cannot run: " + redact.Stable(redact.Text(err.Error()))}
		}
		if gate := r.gates[k]; gate != before[k] {
			r.announce(ctx, k, gate, err != nil)
		}
	}
	r.deleteSpare(ctx, due, history)
	if r.readAt = now; !maps.Equal(before, r.gates) {
		return now
	}
	return now.Add(Poll)
}

func (r *Runs) read(ctx context.Context) error {
	if r.gates == nil {
		r.gates = map[key]appsetstatus.Gate{}
	}
	list, set := &unstructured.UnstructuredList{}, r.Owner.Set()
	list.SetGroupVersionKind(argo.GroupVersion.WithKind("AnalysisRunList"))
	err := r.API.List(ctx, list, client.InNamespace(set.Namespace), client.MatchingLabels{appsetstatus.LabelSetUID: string(set.UID)})
	if apierrors.IsNotFound(err) {
		return errNotInstalled
	} else if err != nil {
		return err
	}
	r.gates, r.names = map[key]appsetstatus.Gate{}, map[key]string{}
	for i := range list.Items {
		var k key
		var run analysisRun
		if json.Unmarshal([]byte(list.Items[i].GetAnnotations()[annotationOf]), &k) == nil && decode(&list.Items[i], &run) == nil {
			r.gates[k], r.names[k] = run.gate(k.Template), run.Name
		}
	}
	return nil
}

func (r *Runs) start(ctx context.Context, k key, analysis rollout.Analysis) error {
	set, object := r.Owner.Set(), objectOf("AnalysisTemplate")
	var template analysisRun
	err := r.API.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: k.Template}, object)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no AnalysisTemplate %s in the namespace %s", k.Template, set.Namespace)
	} else if err = cmp.Or(err, decode(object, &template)); err != nil {
		return err
	}
	of, _ := json.Marshal(k) // Plain data always encodes.
	run := analysisRun{ObjectMeta: r.Owner.OwnedMeta(fmt.Sprintf("%d-%s", k.Release, fingerprint.Hex(string(set.UID)+string(of), 4)))}
	run.Annotations = map[string]string{annotationOf: string(of)}
	if run.Spec, err = template.Spec.filled(set.Name, analysis); err != nil {
		return err
	}
	if err := r.API.Create(ctx, run.object()); err != nil {
		return err
	}
	r.gates[k], r.names[k] = run.gate(k.Template), run.Name
	return nil
}

// deleteSpare ends the runs that a later release has overtaken, and keeps the finished ones as long as their release.
func (r *Runs) deleteSpare(ctx context.Context, due []rollout.Analysis, history release.History) {
	for k, name := range r.names {
		overtaken := slices.ContainsFunc(due, func(a rollout.Analysis) bool { return a.AnalysisScope == k.AnalysisScope && a.Release > k.Release })
		awaited := slices.ContainsFunc(due, func(a rollout.Analysis) bool { return key{a.AnalysisScope, a.Release} == k })
		if awaited || history.Index(k.Release) >= 0 && (!overtaken || r.gates[k].Verdict != appsetstatus.GatePending) {
			continue
		}
		run := analysisRun{ObjectMeta: metav1.ObjectMeta{Namespace: r.Owner.Set().Namespace, Name: name}}
		if client.IgnoreNotFound(r.API.Delete(ctx, run.object(), client.PropagationPolicy(metav1.DeletePropagationBackground))) == nil {
			delete(r.gates, k)
			delete(r.names, k)
		}
	}
}

func (r *Runs) announce(ctx context.Context, k key, gate appsetstatus.Gate, failedToRun bool) {
	eventType := corev1.EventTypeNormal
	if failedToRun || gate.Verdict == appsetstatus.GateFailed {
		eventType = corev1.EventTypeWarning
	}
	where := ""
	if k.Wave != "" {
		where = " in wave " + k.Wave
	}
	if k.Lane != "" {
		where += " of the lane " + k.Lane
	}
	r.Owner.Tell(ctx, eventType, "Analysis"+string(gate.Verdict),
		fmt.Sprintf("The gate %s on release %d%s: %s", k.Template, k.Release, where, cmp.Or(gate.Message, "passed")))
}

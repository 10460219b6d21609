package rollout

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// faults are those of one pass of the controller.
type faults struct {
	lostWrites []*simApp
	lostStatus bool
}

func (w *world) input() Input {
	in := Input{Now: w.now, Inherited: w.inherited, CanUpdate: true, Cache: w.cache}
	for _, a := range w.apps {
		m := Member{Name: a.name, Live: a.view, Failed: a.failure != "", Ready: w.judge(a.view), Previous: w.previous[a.name]}
		if a.failure != "render" {
			m.Rendered = a.rendered
			m.Outdated = a.view != nil && !slices.Equal(a.view.Spec, w.prepared(a).Spec)
		}
		in.Members = append(in.Members, m)
	}
	return in
}

func (w *world) prepared(a *simApp) *argo.Application {
	if w.written[a.rendered] == nil {
		prepared, err := w.strategy.Prepare(a.rendered)
		require.NoError(w.t, err)
		w.written[a.rendered] = prepared
	}
	return w.written[a.rendered]
}

func (w *world) judge(app *argo.Application) appsetstatus.State {
	if _, known := w.verdicts[app]; !known {
		w.verdicts[app] = w.rule.Judge(app)
	}
	return w.verdicts[app]
}

// reconcile follows the calling protocol, and reports whether there was anything to write.
func (w *world) reconcile(f faults) (acted bool) {
	in := w.input()
	w.last = w.strategy.Decide(in)
	w.checkRevision(in, f)
	for i, a := range w.apps {
		m, d := in.Members[i], w.last.Members[i]
		write := !m.Failed && !d.HoldWrite && (m.Live == nil || m.Outdated)
		if !write && !d.Refresh && d.Operation == nil {
			continue
		}
		acted = true
		if d.Operation != nil {
			for _, e := range w.before(a) {
				require.True(w.t, e.failure == "" && w.judge(e.view).IsTrue(), "%s went on although %s is not ready", a.name, e.name)
			}
		}
		if conflict := a.view != a.live; !conflict && !slices.Contains(f.lostWrites, a) {
			w.write(a, write, d)
		}
	}
	if !f.lostStatus {
		w.inherited = w.last.ApplicationStatus
		for i, a := range w.apps {
			w.previous[a.name] = w.last.Members[i].Rollout
		}
	}
	return acted
}

func (w *world) write(a *simApp, spec bool, d MemberDecision) {
	if a.live == nil {
		a.live = &argo.Application{ObjectMeta: *a.rendered.ObjectMeta.DeepCopy()}
		a.live.ResourceVersion = "1"
	}
	a.update(func(app *argo.Application) {
		if spec {
			app.Spec, a.stale = w.prepared(a).Spec, true
		}
		if d.Refresh {
			app.Annotations[argo.AnnotationRefresh] = "normal"
			w.refreshes++
		}
		if d.Operation != nil {
			require.Nil(w.t, app.Operation, "an operation of %s was replaced", a.name)
			app.Operation = d.Operation
		}
	})
	a.view = a.live
	if d.Operation != nil {
		w.checkMaxUpdate(a)
	}
}

// work gives Argo CD one fault-free step on an Application, and reports whether there was one. It does not poll.
func (w *world) work(a *simApp) bool {
	switch {
	case a.live == nil:
		return false
	case a.comparison != nil || a.stale || a.live.Annotations[argo.AnnotationRefresh] != "":
		w.compare(a)
	case a.live.Operation != nil:
		w.operate(a, false)
	case a.health == "Progressing":
		a.finishStarting(false)
	default:
		return false
	}
	return true
}

// step lets everybody do one thing, and reports whether anybody did.
func (w *world) step() (busy bool) {
	for _, a := range w.apps {
		busy = w.work(a) || busy
		a.view = a.live
	}
	stored := maps.Clone(w.previous)
	return w.reconcile(faults{}) || busy || !reflect.DeepEqual(stored, w.previous)
}

// settle runs until nothing is left to do. Time passes only when the engine asks for it.
func (w *world) settle() {
	for range 100 * len(w.apps) {
		if w.step() {
			w.now = w.now.Add(50 * time.Millisecond)
			continue
		}
		if w.last.RequeueAfter == 0 {
			return
		}
		w.now = w.now.Add(w.last.RequeueAfter)
	}
	require.Fail(w.t, "the rollout never comes to rest", w.describe())
}

func (w *world) describe() string {
	var text strings.Builder
	for i, a := range w.apps {
		fmt.Fprintf(&text, "%s: %s\n  %s\n", a.name, encode(w.last.Members[i]), encode(a.live))
	}
	return text.String()
}

// requireRolledOut also checks that the set is at rest: the same decision, an hour later and after a restart.
func (w *world) requireRolledOut() {
	for i, a := range w.apps {
		require.True(w.t, a.live != nil && a.health == "Healthy" && w.judge(a.live).IsTrue(), "%s\n%s", a.name, w.describe())
		require.Equal(w.t, w.prepared(a).Spec, a.live.Spec, a.name)
		require.Equal(w.t, a.manifests(w.resolve(a)), a.deployed, "%s\n%s", a.name, w.describe())
		require.False(w.t, a.drifted, a.name)
		require.Equal(w.t, MemberDecision{Rollout: w.previous[a.name]}, w.last.Members[i], a.name)
	}
	for _, wave := range w.last.Waves {
		require.Equal(w.t, appsetstatus.Wave{Number: wave.Number, Total: wave.Total, Ready: wave.Total}, wave)
	}
	require.True(w.t, w.last.RolloutProgressing.IsFalse())
	later := w.input()
	later.Now, later.Cache = later.Now.Add(time.Hour), nil
	require.Equal(w.t, w.last, w.strategy.Decide(later))
}

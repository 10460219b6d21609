package rollout

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// sumUpReleases says where each wave is, which releases are in use, and which one all have finished.
func (d *decider) sumUpReleases() {
	use := func(index int) {
		if index >= 0 {
			d.inUse[index] = true
		}
	}
	unfinished := make([]bool, len(d.History))
	waves := map[int]*waveProgress{}
	for i := range d.members {
		m := &d.members[i]
		at := m.lastIndexOf(m.number)
		for index, v := range m.versions {
			if m.hasFinished(v) {
				m.decision.Finished = d.History[index].Number
			} else if !m.Excused {
				unfinished[index] = true
			}
		}
		use(at)
		if m.state.Approval != nil && !m.state.Approval.Done {
			use(d.History.Index(m.state.Approval.Number))
		}
		if m.pinning.Trial != nil {
			use(m.lastIndexOf(release.NumberOf(m.pinning.Trial.Release)))
		}
		d.decision.Deployed = max(d.decision.Deployed, m.state.Deployed)
		if m.gateFailed() && !m.Excused && m.state.Deployed > d.decision.GateFailed {
			d.decision.GateFailed, d.decision.FailedGate = m.state.Deployed, m.gatesWith(appsetstatus.GateFailed)
		}
		if m.group == nil || m.Excused {
			continue
		}
		wave := waves[*m.group]
		if wave == nil {
			wave = &waveProgress{Wave: d.summaries[*m.group], given: at, running: true}
			waves[*m.group] = wave
		}
		wave.add(m, at)
	}
	for _, wave := range waves {
		if wave.given >= 0 {
			wave.Release, wave.Running = d.History[wave.given].Number, wave.running
		}
	}
	d.decision.Analyses = d.dueAnalyses()
	use(len(d.History) - 1)
	use(d.History.Index(d.RolledBack))
	use(d.History.Index(d.Promoted))
	for i, r := range slices.Backward(d.History) {
		if !unfinished[i] && len(d.members) > 0 && d.RolledBack == 0 {
			d.decision.Finished = max(d.decision.Finished, r.Number)
		}
		if d.inUse[i] {
			d.decision.InUse = append(d.decision.InUse, r.Number)
		}
	}
}

// waveProgress is how far the members of a wave are that are not excused.
type waveProgress struct {
	*appsetstatus.Wave
	// given is the index of the newest release that all of them have been given, or -1.
	given   int
	running bool
}

func (w *waveProgress) add(m *member, given int) {
	w.given, w.Deployed = min(w.given, given), max(w.Deployed, m.state.Deployed)
	w.running = w.running && m.runs && m.decision.Target == m.standstill
	if m.soaking() && (w.SoaksUntil == nil || m.soaksUntil.After(w.SoaksUntil.Time)) {
		w.SoaksUntil = new(metav1.Unix(m.soaksUntil.Unix(), 0))
	}
}

package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// maxFinished is how many earlier versions an entry remembers having finished.
const maxFinished = 10

// progress is how far an Application is with the version that it was given.
type progress struct {
	// runs says that it is ready at that version, and passed that it has also soaked and passed its gates.
	runs, passed bool
	// soaksUntil is zero unless it runs, but not yet for long enough.
	soaksUntil time.Time
	// overdue says that it has not finished by its deadline.
	overdue bool
	// window is closed while a sync window keeps Argo CD from deploying it.
	window gate
}

// assessRelease has the member stand still, until its group says otherwise.
func (d *decider) assessRelease(m *member) {
	m.decision.Target, m.decision.Standstill, m.decision.HoldWrite = m.standstill, m.standstill, m.Live == nil
	previous := cmp.Or(m.Previous, &appsetstatus.Rollout{})
	newest := len(m.versions) - 1
	m.outdated = m.isBehind(newest) && m.versions[newest] != m.equal
	m.state.Approval = m.keptApproval(previous.Approval)
	if m.Live == nil {
		return
	}
	m.phase = m.releasePhase()
	m.runs = m.phase == phaseReady && !m.failed
	m.state.Release = m.number
	if previous.Compared > m.number {
		m.state.Compared = previous.Compared
	}
	if m.phase.needsSync() {
		m.window = d.window(m)
	}
	d.noteDeployment(m, previous)
	d.soak(m, previous.Soak)
	d.judgeGates(m, previous)
	promoted := d.History.Index(d.Promoted)
	if promoted >= 0 && m.current != nil && m.versions[promoted] == m.current {
		m.soaksUntil, m.state.Gates = time.Time{}, nil
	}
	m.passed = m.runs && !m.standstill.Repins && !m.soaking() && !m.awaitsGate() && !m.gateFailed()
	d.trackDeadline(m, previous)
	if previous.Release < m.number && m.lastFinished != nil {
		m.keepFinished(m.lastFinished) // It has moved on, and a conflict has made the pass plan again.
	} else {
		m.keepFinished(previous.Finished)
	}
}

func (m *member) releasePhase() phase {
	changed := m.SyncIsDue(m.Live)
	switch {
	case m.Operation != readiness.Idle:
		return phaseSyncing
	case m.ComparedBeforeSyncEnded():
		return phaseSyncFinished
	case !m.Current, m.ComparisonFailed, m.Live.DeletionTimestamp != nil, m.pinning.Trial != nil:
		return phaseUnknown
	// A rule that accepts OutOfSync must not let a group through whose sync is still to come.
	case changed && (m.livePolicy.IsAutomated() || m.Live.StoppedFor() != ""):
		return phaseNeedsSync
	case m.Ready.IsTrue():
		return phaseReady
	case changed:
		return phaseNeedsManualSync
	}
	return phaseNotReady
}

// digestLastSync stands for the spec together with its last sync.
func (m *member) digestLastSync() string {
	lastSync := []string{m.unpinnedDigest, "0"}
	if m.LastSync != nil {
		lastSync[1] = strconv.FormatInt(readiness.Seconds(m.LastSync.StartedAt), 10)
	}
	// Two syncs can start within one second.
	if m.LastSync != nil && m.LastSync.SyncResult != nil {
		lastSync = slices.Concat(lastSync, []string{m.LastSync.SyncResult.Revision}, m.LastSync.SyncResult.Revisions)
	}
	return digest(lastSync...)
}

// noteDeployment tells a version that was deployed from one of which Argo CD found nothing to sync.
func (d *decider) noteDeployment(m *member, previous *appsetstatus.Rollout) {
	m.state.Synced, m.state.Deployed = m.syncDigest, previous.Deployed
	underWay := previous.Since != nil || previous.Release != m.number
	changed := m.state.Synced != previous.Synced || m.phase == phaseReady && outOfSync(m.Live)
	if underWay && changed || previous.Deployed == 0 || previous.Deployed > m.number {
		m.state.Deployed = m.number
	}
}

// soak goes on with the time for which a member has been ready, or starts it anew. A new pin is no break by itself.
func (d *decider) soak(m *member, soak *appsetstatus.Soak) {
	if m.template.soak == 0 && m.Rendered != nil || m.phase.settled() && m.phase != phaseReady {
		return
	}
	if m.state.Soak = soak; !m.runs {
		return
	}
	// The times give away a break that no decision saw, as while the controller was down.
	of := digest(m.state.Synced, strconv.FormatInt(m.LastBreak(m.Live).Unix(), 10), string(m.Live.UID), strconv.Itoa(m.state.Deployed))
	switch {
	case soak != nil && soak.Of == of:
	case soak != nil && soak.Of == "" && m.unbrokenSince(soak.Since.Time):
		m.state.Soak = &appsetstatus.Soak{Of: of, Since: soak.Since}
	default:
		m.state.Soak = &appsetstatus.Soak{Of: of, Since: d.nextSecond()}
	}
	if m.number == 0 {
		m.state.Soak = &appsetstatus.Soak{Since: m.state.Soak.Since} // Its first release may be what it has been soaking.
	}
	if end := m.state.Soak.Since.Add(m.template.soak); end.After(d.Now) {
		m.soaksUntil = end
		d.requeue(end.Sub(d.Now))
	}
}

// nextSecond is a start that is stored in whole seconds, and makes no wait come out shorter.
func (d *decider) nextSecond() metav1.Time { return metav1.Unix(d.Now.Add(time.Second-1).Unix(), 0) }

// unbrokenSince is for a soak that began before the Application had a release.
func (m *member) unbrokenSince(since time.Time) bool {
	return m.Previous.Revision == m.state.Revision && !m.LastBreak(m.Live).After(since) && !m.Live.CreationTimestamp.After(since)
}

func (m *member) soaking() bool { return !m.soaksUntil.IsZero() }

// judgeGates takes the last verdict on any release that deploys what the member does. A person's overrules that of an
// analysis of the same release.
func (d *decider) judgeGates(m *member, previous *appsetstatus.Rollout) {
	if m.Rendered == nil && previous.Deployed == m.state.Deployed {
		m.state.Gates = previous.Gates
	}
	for _, name := range m.template.gates {
		gate := appsetstatus.Gate{Name: name, Verdict: appsetstatus.GatePending}
		if i := slices.IndexFunc(previous.Gates, func(g appsetstatus.Gate) bool { return g.Name == name }); i >= 0 && previous.Deployed == m.state.Deployed {
			gate = previous.Gates[i]
		}
		judged := 0
		for _, verdict := range d.Verdicts {
			if verdict.Name == name && d.concerns(verdict, m) {
				gate, judged = verdict.Gate, verdict.Release
			}
		}
		for _, verdict := range d.Analyses[m.analysisScope(name)] {
			takesNothingBack := verdict.Verdict != appsetstatus.GatePending || gate.Verdict != appsetstatus.GatePassed
			if verdict.Release > judged && takesNothingBack && d.concerns(verdict, m) && slices.Contains(m.template.analyses, name) {
				gate = verdict.Gate
			}
		}
		m.state.Gates = append(m.state.Gates, gate)
	}
}

func (d *decider) concerns(verdict Verdict, m *member) bool {
	if index := d.History.Index(verdict.Release); verdict.Release > m.number {
		return index >= 0 && m.current != nil && d.History[index].Versions[m.Name] == m.current
	}
	return verdict.Release >= m.state.Deployed
}

// gatesWith names the gates that have a verdict. They count only once the member is ready.
func (m *member) gatesWith(verdict appsetstatus.GateVerdict) string {
	var names []string
	for _, gate := range m.state.Gates {
		if m.runs && gate.Verdict == verdict {
			names = append(names, describeGate(gate))
		}
	}
	return strings.Join(names, ", ")
}

func (m *member) awaitsGate() bool { return m.gatesWith(appsetstatus.GatePending) != "" }
func (m *member) gateFailed() bool { return m.gatesWith(appsetstatus.GateFailed) != "" }

// trackDeadline runs the clock of the deadline until the member first finishes its version.
func (d *decider) trackDeadline(m *member, previous *appsetstatus.Rollout) {
	if m.passed || m.number == 0 {
		return
	}
	if m.state.Since = previous.Since; previous.Release != m.number {
		m.state.Since = new(d.nextSecond())
	}
	if m.state.Since == nil {
		return
	}
	left := m.state.Since.Add(m.template.soak + m.template.deadline).Sub(d.Now)
	if m.overdue = left <= 0; !m.overdue && m.outdated {
		d.requeue(left)
	}
}

// keepFinished forgets the present version once it can be judged again, and the others if they deployed what is Degraded.
func (m *member) keepFinished(finished []int) {
	degraded := m.phase == phaseNotReady && m.Ready.Reason == appsetstatus.ReasonDegraded || m.gateFailed()
	void := func(number int) bool {
		return number > m.number || number == m.number && m.phase != phaseUnknown || degraded && number >= m.state.Deployed
	}
	if m.state.Finished = finished; slices.ContainsFunc(finished, void) {
		m.state.Finished = append([]int(nil), slices.DeleteFunc(slices.Clone(finished), void)...)
	}
}

// leaveVersion notes that later groups may still take what the member moves on from.
func (m *member) leaveVersion() {
	if finished := m.state.Finished; m.passed && m.current != nil {
		m.state.Finished = append(slices.Clone(finished[max(0, len(finished)-maxFinished+1):]), m.number)
	}
}

// hasFinished reports whether later groups may have a release in which the member has this version.
func (m *member) hasFinished(v *release.Version) bool {
	if v == nil || m.failed || m.Unresolved.Status != "" {
		return false
	}
	return m.passed && (v == m.current || v == m.equal) || slices.Contains(m.state.Finished, v.Number)
}

// hasFailed reports whether the member is not going to finish its version by itself.
func (m *member) hasFailed() bool {
	return m.releasePosition == nil || m.failed || m.Refused || m.overdue && !m.soaking() || m.gateFailed() || m.Ready.IsFalse() && m.pinning.Trial == nil
}

// busy reports whether a newer release would interrupt the member.
func (m *member) busy() bool {
	idle := m.phase == phaseNeedsManualSync || !m.window.open() || m.Hold.Status != ""
	return (m.state.Since != nil || m.soaking() || m.pinning.Trial != nil) && !m.hasFailed() && !idle
}

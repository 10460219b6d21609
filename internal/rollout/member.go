package rollout

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

// phase is how far a live Application is with its present spec and revisions. The first that fits applies.
type phase int

const (
	phaseMissing      phase = iota // it does not exist
	phaseSyncing                   // an operation is queued or running
	phaseSyncFinished              // the last comparison may be older than the end of the last sync
	phaseUnknown                   // its spec is not compared yet or cannot be, or it is being deleted
	// From here on it is settled: its status is about the present, and nothing is under way.
	phaseNeedsSync       // it has a change for the rollout to sync
	phaseReady           // it is all that the rollout wants of it
	phaseNeedsManualSync // it has a change, and its template has no automated sync
	phaseDrifted         // it was Synced at its present spec and revisions, and no longer is
	phaseNotReady        // nothing is left to sync, but it is unhealthy or its sync failed
)

func (p phase) settled() bool   { return p >= phaseNeedsSync }
func (p phase) needsSync() bool { return p == phaseNeedsSync || p == phaseNeedsManualSync }

// notInInput is the index of a member that the present input does not have.
const notInInput = -1

// member is a [Member] with all that follows from it alone.
type member struct {
	Member
	*observed
	template *template
	// releasePosition is nil in a set without releases.
	*releasePosition
	syncDigest string
	// lastFinished is what the last decision said it had finished. A status that is not stored yet lacks that.
	lastFinished []int
	// group is nil if it has none, or none is known.
	group *int
	// failed adds to Failed that its wave is invalid.
	failed bool

	// inputIndex is its index in [Input.Members], and emitted the last decision on it that was handed out.
	inputIndex int
	emitted    MemberDecision
	assessment
}

// assessment is what each decision works out anew.
type assessment struct {
	// decision points to state, which is copied when it is handed out.
	decision  MemberDecision
	state     appsetstatus.Rollout
	inherited *argo.RolloutEntry
	phase     phase
	// outdated says that a write of its spec is still to come.
	outdated bool
	// revisionUnconfirmed says that its sync waits for a round of refreshes.
	revisionUnconfirmed bool
	// turn says that nothing but maxUpdate holds back its sync or its next release.
	turn bool
	progress
}

// decisionChanged reports whether its decision asks for a write, or is not the one that was handed out.
func (m *member) decisionChanged() bool {
	now, emitted := &m.decision, &m.emitted
	if now.Operation != nil || now.Refresh || emitted.Operation != nil || emitted.Refresh {
		return true
	}
	sameGate := now.HoldWrite == emitted.HoldWrite && now.Waiting == emitted.Waiting && now.Unfinished == emitted.Unfinished && now.Finished == emitted.Finished
	return !sameGate || now.Target != emitted.Target || !sameState(&m.state, emitted.Rollout) || !slices.Equal(now.Warnings, emitted.Warnings)
}

// sameState spares thousands of members a deep comparison.
func sameState(a, b *appsetstatus.Rollout) bool {
	return same(a.Wave, b.Wave) && same(a.SupersededSync, b.SupersededSync) && same(a.Refresh, b.Refresh) && same(a.Since, b.Since) &&
		same(a.Soak, b.Soak) && same(a.Approval, b.Approval) && slices.Equal(a.Finished, b.Finished) && slices.Equal(a.Gates, b.Gates) &&
		[...]string{a.Spec, a.Synced, a.Lane, a.Revision, a.WaitsFor} == [...]string{b.Spec, b.Synced, b.Lane, b.Revision, b.WaitsFor} &&
		[...]int{a.Release, a.Deployed, a.Compared} == [...]int{b.Release, b.Deployed, b.Compared}
}

func same[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }

// done reports whether it is rolled out and ready.
func (m *member) done() bool { return m.phase == phaseReady && !m.failed && !m.outdated }

// finished reports, once its group is decided, whether later groups need not wait for it.
func (m *member) finished() bool {
	if m.releasePosition != nil {
		return len(m.versions) > 0 && m.hasFinished(m.versions[len(m.versions)-1])
	}
	return m.done() && m.decision.Waiting.Status == ""
}

// heldOnPurpose reports whether a person wants it to hold the rest, so that no tolerance passes it over.
func (m *member) heldOnPurpose() bool {
	tests := m.template.soak > 0 || len(m.template.gates) > 0
	return m.Hold.Status != "" || m.template.needsApproval && m.outdated || tests && !m.hasFailed() || m.gateFailed()
}

// deployedRevision stays at the last one while a sync is under way, or after one has failed.
func (m *member) deployedRevision() string {
	if onTrial := m.releasePosition != nil && m.pinning.Trial != nil; (m.deployed == "" || onTrial) && m.Live != nil && m.Previous != nil {
		return m.Previous.Revision
	}
	return m.deployed
}

// place finds the group: the rendered Application's, else the live one's, else the wave that was rendered alone.
func (m *member) place(s Strategy) {
	m.failed = m.Failed
	number, found := m.template.wave, m.template.validWave
	switch {
	case !s.Ordered():
		m.group = new(0)
		return
	case m.Rendered != nil && s.rolling():
		number, found = s.groupOf(m.Rendered)
	case found:
	case m.Live != nil:
		m.failed = true
		number, found = s.groupOf(m.Live)
	default:
		m.failed = true
		if found = m.Wave != nil; found {
			number = *m.Wave
		}
	}
	if found {
		m.group = new(number)
	}
}

// unplaced reports whether it could belong to any group, unlike one that is known to match no step.
func (m *member) unplaced(s Strategy) bool {
	labelsUnknown := m.Rendered == nil && m.Live == nil
	return m.group == nil && (s.waves || labelsUnknown)
}

func outOfSync(app *argo.Application) bool { return app.Status.Sync.Status == "OutOfSync" }
func synced(app *argo.Application) bool    { return app.Status.Sync.Status == "Synced" }

// why says in a word or two what keeps it from being finished.
func (m *member) why() string {
	switch waiting := m.decision.Waiting; {
	case m.failed:
		return "failed"
	case m.releasePosition != nil && m.Ready.IsFalse():
		return string(m.Ready.Reason)
	case m.gateFailed():
		return "failed the gate " + m.gatesWith(appsetstatus.GateFailed)
	case m.soaking():
		return "soaks until " + phrase.Time(m.soaksUntil)
	case m.awaitsGate():
		return "waits for the gate " + m.gatesWith(appsetstatus.GatePending)
	case waiting.Status != "" && !slices.Contains(reasonsOfOrder, waiting.Reason):
		return string(waiting.Reason)
	case m.phase == phaseMissing:
		return "not created"
	case m.outdated && m.state.Since == nil:
		return "not updated"
	case m.revisionUnconfirmed:
		return "revision not confirmed"
	case m.Ready.IsTrue():
		return m.whyNotDone()
	case m.phase.needsSync():
		return string(appsetstatus.ReasonOutOfSync)
	}
	return string(cmp.Or(m.Ready.Reason, appsetstatus.ReasonProgressing))
}

// reasonsOfOrder say less about a member than its phase does.
var reasonsOfOrder = []appsetstatus.Reason{appsetstatus.ReasonWaitingForWave, appsetstatus.ReasonProgressing}

// whyNotDone is for a member that a hook or a lenient rule calls ready.
func (m *member) whyNotDone() string {
	switch m.phase {
	case phaseSyncing:
		return "ready, but syncing"
	case phaseSyncFinished, phaseUnknown:
		return "ready, but not compared, so it may have a change to sync"
	default:
		return "ready, but has a change to sync"
	}
}

func byName(a, b *member) int { return cmp.Compare(a.Name, b.Name) }

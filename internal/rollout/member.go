package rollout

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

// How long after its last sync an Application is healed: soon if that sync brought it in sync, else at the pace of
// Argo CD's polling, since some drift never goes away.
const (
	healDelay       = 5 * time.Second
	futileHealDelay = 3 * time.Minute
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

// notGiven is the index of a member that the present input does not have.
const notGiven = -1

// member is a [Member] with all that follows from it alone.
type member struct {
	Member
	*observed
	template *template
	// group is nil if it has none, or none is known.
	group *int
	// failed adds to Failed that its wave is invalid.
	failed bool

	// given is its index in [Input.Members], and told the last decision on it that was handed out.
	given int
	told  MemberDecision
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
	// soaksUntil is zero unless it is done, but not yet for long enough.
	soaksUntil time.Time
}

// hasNews reports whether its decision asks for a write, or is not the one that was handed out.
func (m *member) hasNews() bool {
	now, told := &m.decision, &m.told
	if now.Operation != nil || now.Refresh || told.Operation != nil || told.Refresh {
		return true
	}
	sameGate := now.HoldWrite == told.HoldWrite && now.Waiting == told.Waiting && now.Unfinished == told.Unfinished
	sameState := m.state == *told.Rollout || reflect.DeepEqual(&m.state, told.Rollout)
	return !sameGate || !sameState || !slices.Equal(now.Warnings, told.Warnings)
}

// done reports whether it is rolled out and ready.
func (m *member) done() bool { return m.phase == phaseReady && !m.failed && !m.outdated }

// finished reports, once its group is decided, whether later groups need not wait for it.
func (m *member) finished() bool { return m.done() && m.decision.Waiting.Status == "" && !m.soaking() }

// heldOnPurpose reports whether a person wants it to hold the rest, so that no tolerance passes it over.
func (m *member) heldOnPurpose() bool {
	reason := m.decision.Waiting.Reason
	return m.soaking() || m.Hold.Status != "" || reason == appsetstatus.ReasonWaitingForApproval
}

// deployedRevision stays at the last one while a sync is under way, or after one has failed.
func (m *member) deployedRevision() string {
	if m.deployed == "" && m.Live != nil && m.Previous != nil {
		return m.Previous.Revision
	}
	return m.deployed
}

// place finds the group: the rendered Application's, else the live one's, else the wave that was rendered alone.
func (m *member) place(s Strategy) {
	m.failed = m.Failed
	number, found := m.template.wave, m.template.validWave
	switch {
	case s.flat:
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

func (m *member) assess(s Strategy, canUpdate bool) {
	if m.Live == nil {
		return
	}
	m.outdated = m.Outdated && canUpdate
	m.remember()
	switch {
	case m.Operation != readiness.Idle:
		m.phase = phaseSyncing
	// Times are whole seconds. Within one, Synced shows that the comparison came second; OutOfSync shows nothing.
	case m.ComparedBeforeSyncEnded(), m.comparedAsSyncEnded() && outOfSync(m.Live):
		m.phase = phaseSyncFinished
	case !m.Current, m.ComparisonFailed, m.Live.DeletionTimestamp != nil:
		m.phase = phaseUnknown
	default:
		if synced(m.Live) {
			m.decision.Rollout.Synced = m.targetDigest
		}
		m.phase = m.settledPhase(s)
	}
}

func (m *member) settledPhase(s Strategy) phase {
	changed := outOfSync(m.Live) && !m.drifted()
	needsSync := !m.syncAttempted() && (changed || m.lastSyncFailed())
	syncedByRollout := s.rolling() || m.template.automated()
	switch {
	// A rule that accepts OutOfSync must not let a group through whose sync is still to come.
	case needsSync && syncedByRollout:
		return phaseNeedsSync
	case m.Ready.IsTrue():
		return phaseReady
	case needsSync:
		return phaseNeedsManualSync
	case m.drifted():
		return phaseDrifted
	}
	return phaseNotReady
}

func outOfSync(app *argo.Application) bool { return app.Status.Sync.Status == "OutOfSync" }
func synced(app *argo.Application) bool    { return app.Status.Sync.Status == "Synced" }

func (m *member) drifted() bool { return m.decision.Rollout.Synced != "" && outOfSync(m.Live) }

func (m *member) comparedAsSyncEnded() bool {
	return m.LastSync != nil && m.ComparedAt != 0 && m.ComparedAt == readiness.Seconds(m.LastSync.FinishedAt)
}

// syncAttempted reports whether the last sync was of the present spec and revisions.
func (m *member) syncAttempted() bool {
	return m.LastSyncTarget == readiness.PresentTarget && m.decision.Rollout.SupersededSync == nil
}

func (m *member) lastSyncFailed() bool {
	return m.LastSyncTarget == readiness.PresentTarget && m.LastSync.Phase != "Succeeded"
}

// remember carries over the stored state that still holds.
func (m *member) remember() {
	state := m.decision.Rollout
	state.Spec = m.specDigest
	if m.LastSync != nil && m.lastSuperseded() {
		state.SupersededSync = m.LastSync.StartedAt
	}
	if m.wasSynced() {
		state.Synced = m.targetDigest
	}
}

// lastSuperseded reports whether the spec changed after the last operation started. An operation records only its
// sources, so a new destination or sync option would go unnoticed otherwise.
func (m *member) lastSuperseded() bool {
	if previous := m.Previous; previous != nil {
		alreadyKnown := previous.SupersededSync != nil && previous.SupersededSync.Equal(m.LastSync.StartedAt)
		return alreadyKnown || previous.Spec != m.specDigest
	}
	entry := m.inherited
	return entry != nil && slices.Contains([]string{statusWaiting, statusPending}, entry.Status) &&
		readiness.Seconds(m.LastSync.StartedAt) < readiness.Seconds(&entry.LastTransitionTime)
}

func (m *member) wasSynced() bool {
	if m.Previous != nil {
		return m.Previous.Synced == m.targetDigest
	}
	return m.wasHealthy() && m.LastSyncTarget.HasPresentSources()
}

// wasHealthy reports whether status.applicationStatus has it Healthy at its present revisions.
func (m *member) wasHealthy() bool {
	return m.inherited != nil && m.inherited.Status == statusHealthy && slices.Equal(m.inherited.TargetRevisions, m.Revisions)
}

// healsAt returns the earliest time to undo its drift.
func (m *member) healsAt() time.Time {
	switch {
	case m.LastSync == nil || m.LastSync.FinishedAt == nil:
		return time.Time{}
	case m.drifted():
		return m.LastSync.FinishedAt.Add(healDelay)
	}
	return m.LastSync.FinishedAt.Add(futileHealDelay)
}

// updating reports whether it takes up one of its step's maxUpdate.
func (m *member) updating() bool {
	switch m.phase {
	case phaseMissing, phaseReady:
		return false
	case phaseSyncing, phaseSyncFinished, phaseNotReady:
		return true
	default:
		return m.disrupted()
	}
}

// due reports whether the engine has a change to sync, once the order allows it.
func (m *member) due() bool {
	return m.phase == phaseNeedsSync && !m.failed && !m.outdated && !m.wouldEmpty()
}

// disrupted reports whether an earlier sync left it unhealthy.
func (m *member) disrupted() bool {
	return m.LastSync != nil && m.Live.Status.Health.Status != "Healthy"
}

// wouldEmpty is the case that automated sync refuses without allowEmpty, and that a requested sync would not.
func (m *member) wouldEmpty() bool {
	return m.PrunesEverything && m.template.prunes() && !m.template.Automated.AllowEmpty
}

// pending reports whether something of it is still to go out, so that a closed group is what it waits for.
func (m *member) pending() bool {
	awaitsComparison := m.phase != phaseSyncing && !m.Current && !m.ComparisonFailed
	unfinished := m.phase == phaseMissing || m.outdated || m.phase.needsSync() || awaitsComparison
	return unfinished && !m.failed
}

// why says in a word or two what keeps it from being done.
func (m *member) why() string {
	switch {
	case m.failed:
		return "failed"
	case m.soaking():
		return "soaks until " + m.soaksUntil.UTC().Format(time.RFC3339)
	case m.decision.Waiting.Status != "" && !slices.Contains(reasonsOfOrder, m.decision.Waiting.Reason):
		return string(m.decision.Waiting.Reason)
	case m.phase == phaseMissing:
		return "not created"
	case m.outdated:
		return "not updated"
	case m.revisionUnconfirmed:
		return "revision not confirmed"
	case m.Ready.IsTrue():
		return m.whyNotDone()
	case m.phase.needsSync():
		return string(appsetstatus.ReasonOutOfSync)
	case m.Ready.Reason == "":
		return string(appsetstatus.ReasonProgressing)
	}
	return string(m.Ready.Reason)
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

package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

const (
	maxChangesShown = 10
	// maxTrial is how long automated sync stays off for a comparison that Argo CD does not make.
	maxTrial = 30 * time.Second
)

// keptApproval carries over an approval that was given. One that is still wanted is asked for anew by each decision,
// so that nothing is offered while an earlier group is not ready.
func (m *member) keptApproval(previous *appsetstatus.Approval) *appsetstatus.Approval {
	if previous == nil || previous.At == nil || !m.template.needsApproval && m.Rendered != nil {
		return nil
	}
	if previous.Done || previous.Number == 0 || m.current == nil || previous.Number > m.number && previous.Release != m.current.ApprovalID(m.Name) {
		return previous
	}
	done := *previous
	done.Done = true
	return &done
}

// approved returns the newest of the open releases that has an approval. Without one it asks for the newest of all,
// unless Argo CD finds that to change nothing.
func (d *decider) approved(m *member, open []int) *release.Version {
	for _, index := range open {
		if approval := d.approvalOf(m, index); approval != nil {
			m.state.Approval = approval
			return m.versions[index]
		}
	}
	index := open[0]
	if d.needsComparison(m, m.versions[index]) {
		// Meanwhile, the newest that is known to differ is offered, or commits could outrun the comparisons.
		index = -1
		if m.state.Compared > 0 {
			index = m.lastIndexOf(m.state.Compared)
		}
		if asked := cmp.Or(m.Previous, &appsetstatus.Rollout{}).Approval; asked != nil && asked.At == nil && slices.Contains(open, d.History.Index(asked.Number)) {
			index = max(index, d.History.Index(asked.Number))
		}
		if !slices.Contains(open, index) {
			return nil
		}
	}
	m.state.Approval = d.describe(m, index)
	d.showWait(m, waitingFor(appsetstatus.ReasonWaitingForApproval, fmt.Sprintf("release %d waits for an approval", m.state.Approval.Number)))
	return nil
}

// needsComparison reports whether it is not yet known that a version changes anything. To find out, it has Argo CD compare the
// version's pins with automated sync off, and then puts the old ones back whatever the answer: the next drift would
// otherwise sync the new ones, with their hooks.
func (d *decider) needsComparison(m *member, v *release.Version) bool {
	if m.pinning.Trial != nil {
		return true
	}
	// A hydrator would push what it is asked to compare.
	if m.Live == nil || m.state.Compared == v.Number || m.standstill.Stop != "" || !m.hasSpecOf(v, d.Strategy) || argo.SourcesOf(v.Spec).Hydrated {
		return false
	}
	switch {
	case m.runs && synced(m.Live) && !m.standstill.Repins:
		trial := *m.standstill
		trial.Pinning.Trial = &argo.Trial{Release: v.ID(), Since: metav1.Unix(d.Now.Unix(), 0), Pins: v.Pins}
		trial.Stop, trial.Repins = argo.StopForComparison, true
		m.leaveVersion()
		m.decision.Target = &trial
	case m.runs && synced(m.Live), !m.phase.settled() && !m.hasFailed() && d.syncMayStillEnd(m), m.busy() && !m.runs && m.phase != phaseNotReady:
	default:
		return false
	}
	m.wait(comparing(v.Number))
	return true
}

// syncMayStillEnd reports whether a sync that is running may still end by itself.
func (d *decider) syncMayStillEnd(m *member) bool {
	if m.Operation != readiness.Running || m.LastSync == nil || m.LastSync.StartedAt == nil {
		return true
	}
	left := m.LastSync.StartedAt.Add(maxTrial).Sub(d.Now)
	if left > 0 {
		d.requeue(left)
	}
	return left > 0
}

func comparing(number int) gate {
	return waitingFor(appsetstatus.ReasonProgressing, fmt.Sprintf("finding out whether release %d changes it", number))
}

// followTrial reports whether the member has taken the version on trial, which Argo CD found to change nothing.
func (d *decider) followTrial(m *member) bool {
	trial := m.pinning.Trial
	if trial == nil || m.Hold.Status != "" {
		return false
	}
	v, left := versionByID(d.History, m.Name, trial.Release), trial.Since.Add(maxTrial).Sub(d.Now)
	// Somebody may have written other pins, or synced it by hand.
	undisturbed := m.Live.Has(m.pinning) && m.Operation == readiness.Idle && m.LastSyncTarget != readiness.PresentTarget
	m.wait(comparing(release.NumberOf(trial.Release)))
	switch {
	case v == nil:
	case undisturbed && m.Current && !m.ComparisonFailed && synced(m.Live):
		m.take(v, m.standstill.Pinning.Pins)
		return true
	case undisturbed && !m.Current && left > 0:
		m.decision.Target = &Target{Spec: m.standstill.Spec, Pinning: m.pinning, Stop: argo.StopForComparison}
		d.requeue(left)
	default:
		m.state.Compared = v.Number
	}
	return false
}

// approvalOf returns nil unless the member's version in a release is approved.
func (d *decider) approvalOf(m *member, index int) *appsetstatus.Approval {
	id, given := m.versions[index].ApprovalID(m.Name), m.state.Approval
	if given != nil && given.At != nil && !given.Done && given.Release == id {
		return given
	}
	grant := d.grants[id]
	// An approval from before the set had releases has no number, and holds for the revisions that it showed.
	if given != nil && given.At != nil && !given.Done && given.Number == 0 {
		if now := d.describe(m, index); len(now.Changes)+len(given.Changes) == 0 && slices.Equal(now.Revisions, given.Revisions) {
			grant = &Grant{By: given.By, At: *given.At}
		}
	}
	if grant == nil {
		return nil
	}
	approval := d.describe(m, index)
	approval.At, approval.By = new(grant.At), grant.By
	return approval
}

// noteEarlyApproval keeps one for a release that the earlier groups have yet to finish.
func (d *decider) noteEarlyApproval(m *member) {
	for index := len(d.History) - 1; index >= 0 && m.template.needsApproval && len(d.grants) > 0; index-- {
		if !m.isBehind(index) {
			continue
		}
		if approval := d.approvalOf(m, index); approval != nil {
			m.state.Approval = approval
			return
		}
	}
}

// describe says what a release would let out to the member. What was said of the same version before still holds.
func (d *decider) describe(m *member, index int) *appsetstatus.Approval {
	v := m.versions[index]
	if previous := m.Previous; previous != nil && previous.Approval != nil && previous.Release == m.number {
		if asked := *previous.Approval; asked.Release == v.ApprovalID(m.Name) && d.History.Index(asked.Number) >= 0 {
			asked.At, asked.By, asked.Done = nil, "", false
			return &asked
		}
	}
	switch {
	case m.Live == nil:
		return Describe(m.Name, d.History[index], nil)
	case m.hasSpecOf(v, d.Strategy):
		return Describe(m.Name, d.History[index], v.Spec)
	}
	return Describe(m.Name, d.History[index], m.standstill.Spec)
}

// Describe says what a release would let out to an Application that has a spec now, or none.
func Describe(application string, r *release.Release, present []byte) *appsetstatus.Approval {
	v := r.Versions[application]
	approval := &appsetstatus.Approval{Release: v.ApprovalID(application), Number: r.Number, Changes: []string{"the Application is created"}}
	if present != nil {
		approval.Changes = changes(present, v.Spec)
	}
	for _, source := range argo.SourcesOf(v.Spec).List {
		name := redact.URL(source.RepoURL)
		if source.Chart != "" {
			name += " " + source.Chart
		}
		approval.Revisions = append(approval.Revisions, name+" at "+cmp.Or(v.Pins.Of(source.Reference), source.TargetRevision))
	}
	return approval
}

// changes names the first fields in which two specs differ, and says how many more do.
func changes(before, after []byte) []string {
	change, _ := (&diff.Rules{}).Diff(&argo.Application{Spec: before}, &argo.Application{Spec: after}) // Both were rendered or stored.
	if more := len(change.Fields) - maxChangesShown; more > 0 {
		return append(change.Fields[:maxChangesShown], fmt.Sprintf("and %d more", more))
	}
	return change.Fields
}

func indexGrants(grants []Grant) map[string]*Grant {
	byRelease := map[string]*Grant{}
	for i := range grants {
		for _, release := range grants[i].Releases {
			byRelease[release] = &grants[i]
		}
	}
	return byRelease
}

package rollout

import (
	"cmp"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const maxChangesShown = 10

// keepApproval carries over an approval that was given. One that is still wanted is asked for anew by each decision,
// so that nothing can be approved while an earlier group is not ready.
func (m *member) keepApproval() {
	needed := m.template.needsApproval || m.Rendered == nil
	if !needed || m.Previous == nil || m.Previous.Approval == nil || m.Previous.Approval.At == nil {
		return
	}
	kept := *m.Previous.Approval
	wentOut := m.phase.settled() && !m.phase.needsSync() && !m.outdated && !m.failed
	kept.Done = kept.Done || wentOut
	m.decision.Rollout.Approval = &kept
}

// approval returns the gate of a member whose release nothing else holds back.
func (d *decider) approval(m *member) gate {
	if !m.template.needsApproval {
		return gate{}
	}
	release, given := d.releaseOf(m), m.decision.Rollout.Approval
	if given != nil && given.Release == release.Release && !given.Done {
		return gate{}
	}
	m.decision.Rollout.Approval = release
	if grant := d.grants[release.Release]; grant != nil {
		release.At, release.By = new(grant.At), grant.By
		return gate{}
	}
	return waitingFor(appsetstatus.ReasonWaitingForApproval, "release "+release.Release+" waits for an approval")
}

// releaseOf describes what would go out. Before the spec is written, the revisions are those that the sync is expected
// to have. If it comes to have others, that is another release.
func (d *decider) releaseOf(m *member) *appsetstatus.Approval {
	release := &appsetstatus.Approval{Changes: m.Changes[:min(len(m.Changes), maxChangesShown)]}
	if m.Live == nil {
		release.Changes = []string{"the Application is created"}
	}
	facts, unwritten := m.Facts, m.Live == nil || m.outdated
	if unwritten {
		facts = readiness.FactsOf(m.Rendered)
	}
	for i, source := range facts.Sources() {
		revision := cmp.Or(source.TargetRevision, "HEAD")
		if unwritten {
			revision = cmp.Or(d.expectedRevision(m, sourceKey(source)), revision)
		} else if i < len(m.Revisions) {
			revision = m.Revisions[i]
		}
		name := redact.URL(source.RepoURL)
		if source.Chart != "" {
			name += " " + source.Chart
		}
		release.Revisions = append(release.Revisions, name+" at "+revision)
	}
	release.Release = digest(append([]string{m.Name, string(m.Rendered.Spec)}, release.Revisions...)...)
	return release
}

// expectedRevision returns nothing for a source that neither the earlier groups nor the member follow yet.
func (d *decider) expectedRevision(m *member, source string) string {
	if revisions := d.earlier.revisions[source]; len(revisions) == 1 {
		return revisions[0]
	}
	if i := slices.IndexFunc(m.heads, func(h Head) bool { return h.source == source }); i >= 0 {
		return m.heads[i].revision
	}
	return ""
}

func indexGrants(grants []appsetstatus.Grant) map[string]*appsetstatus.Grant {
	byRelease := map[string]*appsetstatus.Grant{}
	for i := range grants {
		for _, release := range grants[i].Releases {
			byRelease[release] = &grants[i]
		}
	}
	return byRelease
}

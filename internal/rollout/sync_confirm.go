package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

// earlier is what the groups before the present one are at.
//
// That they are ready is not enough for a sync: they may not have noticed the commit yet. If they follow only sources
// that the member follows too, equal revisions prove that they have. Otherwise it takes a round of refreshes. A round
// belongs to one combination of revisions, so it ends, and all members that need it share it. It is timed by Argo CD's
// own clock, as read from reconciledAt.
type earlier struct {
	members []*member
	// revisions has those that each source is at, and heads has the same as a set.
	revisions map[string][]string
	heads     map[head]bool
	digest    string
	// rolledOut has the revisions of each source that a member not only is at, but was synced to.
	rolledOut map[string][]string
	// rounds has the present group's, by the digest of their members' heads.
	rounds map[string]*round

	// stored has the start of each round of the last decision.
	stored map[string]int64
	// latest is the time of the last comparison in the lane.
	latest int64
}

type round struct {
	state appsetstatus.RolloutRefresh
	// resumed says that it began in an earlier decision.
	resumed bool
	// doubt is what the round still waits for in the earlier groups.
	doubt string
}

func newEarlier(members []*member) earlier {
	e := earlier{
		revisions: map[string][]string{}, heads: map[head]bool{}, rolledOut: map[string][]string{},
		rounds: map[string]*round{}, stored: map[string]int64{},
	}
	for _, m := range members {
		e.latest = max(e.latest, m.ComparedAt)
		if m.Previous != nil && m.Previous.Refresh != nil {
			stored := m.Previous.Refresh
			e.stored[stored.Revisions] = max(e.stored[stored.Revisions], stored.After.Unix())
		}
	}
	return e
}

func (e *earlier) add(members []*member) {
	e.digest = ""
	clear(e.rounds)
	for _, m := range members {
		if m.failed || len(m.heads) == 0 {
			continue
		}
		e.members = append(e.members, m)
		for _, h := range m.heads {
			if !e.heads[h] {
				e.heads[h] = true
				e.revisions[h.source] = append(e.revisions[h.source], h.revision)
			}
			if m.LastSyncTarget == readiness.PresentTarget && !slices.Contains(e.rolledOut[h.source], h.revision) {
				e.rolledOut[h.source] = append(e.rolledOut[h.source], h.revision)
			}
		}
	}
}

// within reports whether the earlier groups are at nothing but the given heads.
func (e *earlier) within(heads []head) bool {
	for h := range e.heads {
		if !slices.Contains(heads, h) {
			return false
		}
	}
	return true
}

// contradicts reports whether an earlier group has one of the sources at another revision.
func (e *earlier) contradicts(heads []head) bool { return hasOther(e.revisions, heads) }

// rollsOutOtherThan reports whether an earlier group synced a revision that a member with these heads has yet to
// notice. A commit that changed nothing there does not count, or each one would refresh the whole set.
func (e *earlier) rollsOutOtherThan(heads []head) bool { return hasOther(e.rolledOut, heads) }

func hasOther(bySource map[string][]string, heads []head) bool {
	return slices.ContainsFunc(heads, func(h head) bool {
		return slices.ContainsFunc(bySource[h.source], func(revision string) bool { return revision != h.revision })
	})
}

// confirm returns why the earlier groups may not be at the revisions that the member is to sync, if they may not, and
// asks for the refreshes that will tell.
func (d *decider) confirm(m *member, open bool) string {
	if d.earlier.within(m.heads) {
		return ""
	}
	// While the group is closed, a round is worth it only to hurry a commit that may be the fix.
	if !open && !d.earlier.contradicts(m.heads) {
		if m.Previous != nil {
			m.decision.Rollout.Refresh = m.Previous.Refresh
		}
		return ""
	}
	r := d.roundFor(m)
	m.decision.Rollout.Refresh = new(r.state)
	doubt := r.doubt
	// The member may be the one that lags, at a commit that the earlier groups skipped or failed on.
	if open && len(m.heads) > 0 && !m.comparedAfter(r.state.After.Unix()) {
		d.refresh(m, r.state.After.Unix(), r.resumed)
		doubt = cmp.Or(doubt, "waits for its own refresh, to confirm the revision")
	}
	m.revisionUnconfirmed = doubt != ""
	return doubt
}

// confirmExcused is like confirm for the excused members that go before this one on its cluster. They get no refresh,
// which a cluster that is down would never answer.
func (d *decider) confirmExcused(l *lane, m *member) string {
	elsewhere := slices.DeleteFunc(slices.Clone(l.excused[m.Cluster.Server]), func(other *member) bool { return !differ(other.heads, m.heads) })
	if len(elsewhere) == 0 {
		return ""
	}
	return "waits to be at the same revision as " + list(elsewhere, d.placeOf)
}

func (d *decider) roundFor(m *member) *round {
	e := &d.earlier
	if r := e.rounds[m.headsDigest]; r != nil {
		return r
	}
	if e.digest == "" {
		e.digest = digestHeads(slices.Collect(maps.Keys(e.heads)))
	}
	id := digest(e.digest, m.headsDigest)
	after, resumed := e.stored[id]
	// A start after the last comparison came from a wrong clock, and might never be passed.
	if !resumed || after > e.latest {
		after = e.latest
	}
	r := &round{state: appsetstatus.RolloutRefresh{Revisions: id, After: metav1.Unix(after, 0)}, resumed: resumed}
	r.doubt = d.refreshEarlier(m.heads, after, resumed)
	e.rounds[m.headsDigest] = r
	return r
}

// refreshEarlier refreshes the earlier members that may have a commit still to notice, and says whom to wait for.
func (d *decider) refreshEarlier(heads []head, after int64, resumed bool) string {
	var unconfirmed, elsewhere []*member
	contradicted := d.earlier.contradicts(heads)
	for _, other := range d.earlier.members {
		switch confirmed := other.comparedAfter(after); {
		case confirmed && contradicted && differ(other.heads, heads):
			elsewhere = append(elsewhere, other)
		case !confirmed && slices.ContainsFunc(other.heads, func(h head) bool { return !slices.Contains(heads, h) }):
			d.refresh(other, after, resumed)
			unconfirmed = append(unconfirmed, other)
		}
	}
	switch {
	case len(unconfirmed) > 0:
		return "waits for a refresh of " + list(unconfirmed, d.placeOf) + ", which may have a commit to sync first"
	case len(elsewhere) > 0:
		return "waits to be at the same revision as " + list(elsewhere, d.placeOf)
	}
	return ""
}

func (d *decider) placeOf(m *member) string { return d.groupName(*m.group) }

// differ reports whether the lists have one source at two revisions.
func differ(these, those []head) bool {
	return slices.ContainsFunc(these, func(a head) bool {
		return slices.ContainsFunc(those, func(b head) bool { return a.source == b.source && a.revision != b.revision })
	})
}

func (m *member) comparedAfter(second int64) bool {
	return !m.RefreshRequested && m.ComparedAt > second
}

// refresh asks for a comparison later than the given second. One within that second would not count, so a patient
// request waits for it to end.
func (d *decider) refresh(m *member, second int64, patient bool) {
	switch {
	case m.RefreshRequested || m.ComparisonFailed:
	case patient && d.Now.Unix() == second:
		d.requeue(time.Unix(second+1, 0).Sub(d.Now))
	default:
		m.decision.Refresh = true
	}
}

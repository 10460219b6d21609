package plan

import (
	"cmp"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

func (p *planner) rolloutInput() rollout.Input {
	in := rollout.Input{
		Now: p.Now, Inherited: p.Set.Status.ApplicationStatus, CanUpdate: p.Policy.CanUpdate(), Cache: p.RolloutCache,
		Tolerance: p.Controls.Tolerance, Grants: p.Controls.Grants, Upstream: p.Upstream, Windows: p.Windows,
	}
	if p.Strategy.Active() {
		in.Members = make([]rollout.Member, len(p.Wanted))
		for i := range p.Wanted {
			in.Members[i] = p.member(&p.Wanted[i])
		}
	}
	return in
}

// obey holds back the writes whose wave has not come, and adds the syncs and refreshes of those whose has.
func (p *planner) obey(decision rollout.Decision) {
	p.Rollout = decision
	if decision.RequeueAfter > 0 {
		p.ExpiresAt = p.Now.Add(decision.RequeueAfter)
	}
	for i := range decision.Members {
		p.order(&p.Wanted[i], decision.Members[i])
	}
}

func (p *planner) order(s *Step, decided rollout.MemberDecision) {
	if label := p.Controls.Lanes.Label; label != "" && s.Rendered != nil && s.Rendered.Labels[label] == "" {
		s.warn("has no label " + label + ", so it shares a lane with the others that have none")
	}
	s.Rollout = decided.Rollout
	s.Operation = decided.Operation
	s.Refresh = decided.Refresh
	s.Waiting = decided.Waiting
	s.Unfinished = decided.Unfinished
	s.warn(decided.Warnings...)
	if decided.HoldWrite && s.Action != None {
		s.hold(decided.Waiting)
	}
}

func (p *planner) member(step *Step) rollout.Member {
	member := rollout.Member{Name: cmp.Or(step.Name, step.Origin), Rendered: step.Rendered, Live: step.Live}
	// One that is held for another reason can no more be written than one that failed.
	member.Failed = step.Action == None && !step.State(appsetstatus.ResourcesApplied).IsTrue()
	member.Outdated = step.Action == Update && step.Change.SpecChanged
	member.Wave = step.Wave
	member.Previous = p.Previous.entry(member.Name).Rollout
	member.Site = p.siteOf(cmp.Or(step.Rendered, step.Live), step.Cluster, step.Excused != "")
	member.Placement, member.Changes, member.Hold = step.Placement, step.Change.Fields, p.holdOf(step)
	if step.Live != nil {
		member.Ready = p.Judge(step.Live, step.Origin)
		member.PrunesEverything = step.Live.Status.Resources.AllPruned
	}
	return member
}

// orderDeletions holds back those whose turn has not come, and those that have just failed.
func (p *planner) orderDeletions() {
	released := p.Deletions()
	if len(released) == 0 {
		return
	}
	var doomed []rollout.Doomed
	for _, app := range p.Leaving {
		doomed = append(doomed, p.doomed(app))
	}
	for _, step := range released {
		doomed = append(doomed, p.doomed(step.Live))
	}
	due := map[string]bool{}
	for _, app := range p.Strategy.NextDeletions(doomed) {
		due[app.Name] = true
	}
	staysOn := map[string]bool{}
	for i := range p.Wanted {
		staysOn[p.Wanted[i].Cluster.Server] = true
	}
	for _, step := range released {
		user := ""
		if p.Users != nil && !staysOn[step.Cluster.Server] {
			user = p.Users(step.Cluster.Server)
		}
		switch {
		case user != "":
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "no longer generated; deleted once "+user+" is gone"))
		case due[step.Name]:
			p.holdFailedWrite(step)
		default:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave, messageDeleting))
		}
	}
}

func (p *planner) doomed(app *argo.Application) rollout.Doomed {
	if !p.Strategy.ReverseDeletion() {
		return rollout.Doomed{Live: app}
	}
	cluster := depend.ClusterOf(app, p.Destinations)
	excused := cmp.Or(cluster.Excused, appsetstatus.Reasoned(app.Annotations[appsetstatus.AnnotationExcused]))
	return rollout.Doomed{Live: app, Site: p.siteOf(app, cluster, excused != "")}
}

// Removal is the plan for a set that is being deleted, and so wants nothing. It reads only the set, the strategy, the
// controls, the destinations, the live Applications, the failures and the time.
func Removal(in Input, action Action) *Plan {
	in.Policy = Sync
	p := newPlanner(in)
	p.findUnwanted()
	if action == Delete {
		p.orderDeletions()
		p.applyHolds(p.Unwanted)
		return &p.Plan
	}
	for i := range p.Unwanted {
		p.Unwanted[i].Action = action
	}
	return &p.Plan
}

// Stamp is the state of a set's revision stamp, for which Argo CD is asked to compare each Application once more.
type Stamp struct {
	// Revision is nil for a set without a stamp.
	Revision *appsetstatus.Revision
	// IsNew says that no status has had it yet.
	IsNew bool
	// Refreshed has the Applications that were asked already.
	Refreshed map[string]bool
}

// Awaits reports whether the Application has yet to be asked.
func (s Stamp) Awaits(app *argo.Application) bool {
	if s.Revision == nil || s.Refreshed[app.Name] {
		return false
	}
	// A time within the stamp's own second proves nothing; after a restart it does, since the refresh came first.
	return s.IsNew || app.Status.ReconciledAt.Before(&s.Revision.Since)
}

func (p *planner) refreshForStamp() {
	for i := range p.Wanted {
		if step := &p.Wanted[i]; step.Live != nil && p.Stamp.Awaits(step.Live) {
			step.Refresh = true
		}
	}
}

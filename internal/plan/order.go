package plan

import (
	"cmp"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

func (d *draft) rolloutInput(cache *rollout.Cache) rollout.Input {
	in := rollout.Input{
		Now: d.Now, Inherited: d.Set.Status.ApplicationStatus, CanUpdate: d.Policy.CanUpdate(), Cache: cache,
		Tolerance: d.Controls.Tolerance, Orders: d.Controls.Orders, History: d.History, HasDependents: d.HasDependents,
		Windows: func(project string) []argo.SyncWindow { return d.Windows[project] },
	}
	if len(d.Upstreams) > 0 {
		in.Upstream = d.Upstreams.Awaited
	}
	if d.Strategy.Active() {
		in.Members = make([]rollout.Member, len(d.Wanted))
		for i := range d.Wanted {
			in.Members[i] = d.member(&d.Wanted[i])
		}
	}
	return in
}

// obey holds back the writes whose wave has not come, and adds the syncs and refreshes of those whose has.
func (d *draft) obey(decision rollout.Decision) {
	d.Rollout = decision
	if decision.RequeueAfter > 0 {
		d.ExpiresAt = d.Now.Add(decision.RequeueAfter)
	}
	for i := range decision.Members {
		d.order(&d.Wanted[i], decision.Members[i])
	}
}

func (d *draft) order(s *Step, decided rollout.MemberDecision) {
	if label := d.Controls.Lanes.Label; label != "" && s.Rendered != nil && s.Rendered.Labels[label] == "" {
		s.warn("has no label " + label + ", so it shares a lane with the others that have none")
	}
	s.Rollout = decided.Rollout
	s.Operation = decided.Operation
	s.Refresh = decided.Refresh
	s.Waiting = decided.Waiting
	s.Unfinished, s.Finished = decided.Unfinished, decided.Finished
	s.warn(decided.Warnings...)
	if decided.HoldWrite && s.Action != None {
		s.hold(cmp.Or(decided.Waiting, appsetstatus.Waiting(appsetstatus.ReasonPending, "no release has it yet")))
	}
}

func (d *draft) member(step *Step) rollout.Member {
	member := rollout.Member{Name: cmp.Or(step.Name, step.Origin), Rendered: step.Rendered, Live: step.Live}
	// One that is held for another reason can no more be written than one that failed.
	member.Failed = step.Action == None && !step.State(appsetstatus.ResourcesApplied).IsTrue()
	member.Outdated = step.Action == Update && step.Change.SpecChanged
	member.Wave = step.Wave
	member.Previous = d.Previous.entry(member.Name).Rollout
	member.Site = d.siteOf(cmp.Or(step.Rendered, step.Live), step.Cluster, step.Excused != "")
	member.Placement, member.Hold = step.Placement, d.holdOf(step)
	if d.Resolved != nil {
		_, member.Unresolved = d.Resolved.Content(step.Name)
		_, member.Refused = d.Failures[step.Name]
		member.Adopted = !d.Set.Owns(step.Live)
	}
	if step.Live != nil {
		member.Ready = d.Health[step.Name]
		member.PrunesEverything = step.Live.Status.Resources.AllPruned
	}
	return member
}

// orderDeletions holds back those whose turn has not come, and those that have just failed.
func (d *draft) orderDeletions() {
	released := d.Deletions()
	if len(released) == 0 {
		return
	}
	var doomed []rollout.Doomed
	for _, app := range d.Leaving {
		doomed = append(doomed, d.doomed(app))
	}
	for _, step := range released {
		doomed = append(doomed, d.doomed(step.Live))
	}
	due := map[string]bool{}
	for _, app := range d.Strategy.NextDeletions(doomed) {
		due[app.Name] = true
	}
	staysOn := map[string]bool{}
	for i := range d.Wanted {
		staysOn[d.Wanted[i].Cluster.Server] = true
	}
	for _, step := range released {
		switch dependent := d.Dependents[step.Cluster.Server]; {
		case dependent != "" && !staysOn[step.Cluster.Server]:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "no longer generated; deleted once "+dependent+" is gone"))
		case due[step.Name]:
			d.holdFailedWrite(step)
		default:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave, messageDeleting))
		}
	}
}

func (d *draft) doomed(app *argo.Application) rollout.Doomed {
	if !d.Strategy.ReverseDeletion() {
		return rollout.Doomed{Live: app}
	}
	cluster := d.Destinations.Resolve(app.Placement().Destination)
	excused := cmp.Or(cluster.Excused, appsetstatus.Reasoned(app.Annotations[appsetstatus.AnnotationExcused]))
	return rollout.Doomed{Live: app, Site: d.siteOf(app, cluster, excused != "")}
}

// Removal is the plan for a set that is being deleted, and so wants nothing. It reads only the set, the strategy, the
// controls, the destinations, the live Applications, the failures and the time.
func Removal(in Input, action Action) *Plan {
	in.Policy = Sync
	d := newDraft(in)
	d.findUnwanted()
	if action == Delete {
		d.orderDeletions()
		d.applyHolds(d.Unwanted)
		return &d.Plan
	}
	for i := range d.Unwanted {
		step := &d.Unwanted[i]
		if step.Action = action; step.Live.IsPinned() && step.Live.StoppedFor() != argo.StopForPause {
			step.Target, step.SyncSwitch = unpinned, step.Live.ResumeSwitch()
		} else if step.Live.IsPinned() {
			step.Target = unpinned
		}
	}
	return &d.Plan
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

func (d *draft) refreshForStamp() {
	for i := range d.Wanted {
		if step := &d.Wanted[i]; step.Live != nil && d.Stamp.Awaits(step.Live) {
			step.Refresh = true
		}
	}
}

package simulator

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	snapshots "github.com/appsetstatus/appsetstatus/internal/release"
)

// These events do what the commands do.

func (f *fleet) ofShop() labels.Set {
	return labels.Set{appsetstatus.LabelSetUID: string(f.api.set().UID)}
}

func (f *fleet) history() snapshots.History {
	return snapshots.Read(selected[storedRelease](&f.api.store, releases, f.ofShop().AsSelector()))
}

func (f *fleet) contentOf(v *snapshots.Version) release {
	return release{versionIn(v.Spec), f.argo.contentAt(v.Pins[0].Revision)}
}

func (f *fleet) ask(spec appsetstatus.RequestSpec) (name string) { return f.askOf(setName, spec) }

// shownApprovals returns what the command would show, and notes that as approved.
func (f *fleet) shownApprovals() appsetstatus.RequestSpec {
	spec, history := appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove}, f.history()
	for _, entry := range f.api.status().Applications {
		if !entry.AwaitsApproval() {
			continue
		}
		asked := entry.Rollout.Approval
		if index := history.Index(asked.Number); index >= 0 && history[index].Versions[entry.Name] != nil {
			f.approved[entry.Name] = append(f.approved[entry.Name], f.contentOf(history[index].Versions[entry.Name]))
			spec.Approvals, spec.Release = append(spec.Approvals, asked.Release), max(spec.Release, asked.Number)
		}
	}
	return spec
}

func (f *fleet) approveWhatWaits() {
	if spec := f.shownApprovals(); len(spec.Approvals) > 0 {
		f.ask(spec)
	}
}

// approve is a person who may take a while to read, or who uses Argo CD's action.
func (f *fleet) approve() {
	spec := f.shownApprovals()
	if len(spec.Approvals) == 0 {
		return
	}
	if f.tally[sawApproval]++; f.oneIn(4) {
		f.tally[sawOvertakenApproval]++
		pick(f.world, f.newVersion, f.newCommit)()
		f.run(f.random.IntN(40))
	}
	if f.oneIn(2) {
		spec.Release = 0
	}
	f.ask(spec)
}

func (f *fleet) judgeStaging() { f.reportGate(!f.oneIn(3)) }

// reportGate is a pipeline that tests what each staging Application runs.
func (f *fleet) reportGate(passes bool) {
	reported := map[int]bool{0: true}
	for _, cluster := range f.api.names(secrets) {
		app := f.api.application(cluster + "-" + staging)
		if !f.gate || !isReady(app) {
			continue
		}
		spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionFail, Gate: "smoke"}
		for _, r := range f.history() {
			if v := r.Fresh(app.Name); v != nil && v.ID() == app.Pinning().Release {
				spec.Release = r.Number
			}
		}
		if reported[spec.Release] {
			continue
		}
		if reported[spec.Release] = true; passes {
			spec.Action, f.passed = appsetstatus.ActionPass, append(f.passed, f.targetOf(app))
		}
		f.tally[sawVerdict]++
		f.ask(spec)
	}
}

func (f *fleet) promote() {
	newest := f.history().Newest()
	if v := newest.Versions[fleetClusters[0]+"-"+staging]; v != nil {
		f.promoted = append(f.promoted, f.contentOf(v))
		f.ask(appsetstatus.RequestSpec{Action: appsetstatus.ActionPromote, Release: newest.Number})
	}
}

func (f *fleet) rollBack() {
	history := f.history()
	target := history.Before(history.Newest().Number)
	if target == nil {
		return
	}
	deploys := map[string]release{}
	for name, v := range target.Versions {
		deploys[name] = f.contentOf(v)
		f.approved[name] = append(f.approved[name], deploys[name])
	}
	f.tally[sawRollback]++
	f.rollbacks[f.ask(appsetstatus.RequestSpec{Action: appsetstatus.ActionRollBack, Release: target.Number})] = deploys
}

// rolledBack returns the last request to roll back that was not refused, unless one to resume has followed it.
func (f *fleet) rolledBack() (last *request) {
	for _, r := range all[*request](&f.api.store, requests) {
		if r.Spec.Action == appsetstatus.ActionRollBack && r.Status.Result != appsetstatus.RequestRefused {
			last = r
		} else if r.Spec.Action == appsetstatus.ActionEndRollback {
			last = nil
		}
	}
	return last
}

func (f *fleet) resume() {
	if f.rolledBack() != nil {
		f.ask(appsetstatus.RequestSpec{Action: appsetstatus.ActionEndRollback})
	}
}

// requestPause pauses the set or one of its Applications, for good or for a time, or resumes it.
func (f *fleet) requestPause() {
	spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, Seconds: pick[int32](f.world, 0, 0, 30)}
	if f.oneIn(2) {
		spec.Application = pick(f.world, fleetClusters...) + "-" + pick(f.world, staging, production)
	}
	if f.requestedPause(spec.Application) != nil {
		spec.Action = appsetstatus.ActionResume
	}
	f.ask(spec)
}

// requestedPause returns the last request to pause that was not refused, unless it has ended.
func (f *fleet) requestedPause(application string) (last *request) {
	for _, r := range all[*request](&f.api.store, requests) {
		over := r.Spec.Seconds > 0 && !f.now.Before(r.CreationTimestamp.Add(time.Duration(r.Spec.Seconds)*time.Second))
		switch {
		case r.Spec.Application != application || r.Status.Result == appsetstatus.RequestRefused:
		case r.Spec.Action == appsetstatus.ActionPause && !over:
			last = r
		case r.Spec.Action == appsetstatus.ActionPause, r.Spec.Action == appsetstatus.ActionResume:
			last = nil
		}
	}
	return last
}

func (f *fleet) endRequestedPauses() {
	for _, r := range all[*request](&f.api.store, requests) {
		if r == f.requestedPause(r.Spec.Application) {
			f.ask(appsetstatus.RequestSpec{Action: appsetstatus.ActionResume, Application: r.Spec.Application})
		}
	}
}

func (f *fleet) loseRequests() {
	f.note("the requests are deleted")
	for _, name := range f.api.names(requests) {
		f.api.put(requests, name, nil)
	}
}

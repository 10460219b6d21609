package simulator

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	snapshots "github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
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

func (f *fleet) ask(spec appsetstatus.RequestSpec) (name string) {
	name = fmt.Sprintf("request-%06d", f.api.version)
	f.note("%s asks for %+v", name, spec)
	f.api.put(requests, name, &request{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Labels: f.ofShop(), OwnerReferences: []metav1.OwnerReference{f.api.set().OwnerReference()}, CreationTimestamp: metav1.Unix(f.now.Unix(), 0),
	}})
	return name
}

// shownApprovals returns what the command would show, and notes that as approved.
func (f *fleet) shownApprovals() appsetstatus.RequestSpec {
	spec, history := appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove, Approvals: map[string]string{}}, f.history()
	for _, entry := range f.api.status().Applications {
		if !setclient.AwaitsApproval(entry) {
			continue
		}
		asked := entry.Rollout.Approval
		if index := history.Index(asked.Number); index >= 0 && history[index].Versions[entry.Name] != nil {
			f.approved[entry.Name] = append(f.approved[entry.Name], f.contentOf(history[index].Versions[entry.Name]))
			spec.Approvals[entry.Name], spec.Release = asked.Release, max(spec.Release, asked.Number)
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
		f.ask(spec)
		return
	}
	grant := appsetstatus.Grant{At: metav1.Unix(f.now.Unix(), 0), Releases: slices.Sorted(maps.Values(spec.Approvals))}
	f.note("the action approves %v", spec.Approvals)
	f.api.editSet(func(set *argo.ApplicationSet) {
		set.Annotations[appsetstatus.AnnotationApprove] = string(encode([]appsetstatus.Grant{grant}))
	})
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
			if v := r.Versions[app.Name]; v != nil && v.ID() == app.Pinning().Release {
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
		} else if r.Spec.Action == appsetstatus.ActionResume {
			last = nil
		}
	}
	return last
}

func (f *fleet) resume() {
	if f.rolledBack() != nil {
		f.ask(appsetstatus.RequestSpec{Action: appsetstatus.ActionResume})
	}
}

func (f *fleet) loseRequests() {
	f.note("the requests are deleted")
	for _, name := range f.api.names(requests) {
		f.api.put(requests, name, nil)
	}
}

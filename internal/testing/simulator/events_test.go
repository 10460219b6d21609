package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// event is something that people do, or that goes wrong.
type event func(*world)

var events = []event{
	editList, editList, dropGenerator, loseEverything, editTemplate, renameAll, changePolicy, changeLimit,
	commitRows, commitFlaw, refresh, refreshStorm, slowGit, breakGit,
	toggleCluster, toggleCluster, loseClusters, flapCluster,
	confirm, (*world).deploy, (*world).deploy, degrade, createByHand, deleteByHand, letTimePass,
	lagWatch, failRequests, restart, restart, crash, pauseLeader, cutOffLeader, failOver,
	takeOver, loseStatus, loseReports, resetCRD,
}

func edit(w *world, change func(*wish)) {
	w.wish.list = slices.Clone(w.wish.list)
	change(&w.wish)
	w.note("edit: %+v", w.wish)
	w.api.putSet(w.wish)
}

func editList(w *world) {
	edit(w, func(wish *wish) {
		wish.dropped = false
		wish.list = pick(w, []string{"l0", "l1"}, []string{"l0", "l1"}, []string{"l0"}, []string{"l0", "l0"}, []string{"l1", "l0"}, []string{"l0", "l1", "l2", "l3"})
	})
}

func dropGenerator(w *world) { edit(w, func(wish *wish) { wish.list, wish.dropped = nil, true }) }

// loseEverything empties the set one source after another.
func loseEverything(w *world) {
	edit(w, func(wish *wish) { wish.list = nil })
	w.idle(pick(w, 0, 7*time.Second, 11*time.Minute))
	loseClusters(w)
	w.idle(pick(w, 0, 7*time.Second, 11*time.Minute))
	w.git.change(func(files map[string]file) { clear(files) })
	refresh(w)
}

func editTemplate(w *world) {
	edit(w, func(wish *wish) {
		if w.oneIn(2) {
			wish.version++
		} else {
			wish.tolerations = !wish.tolerations
		}
	})
}

func renameAll(w *world) {
	edit(w, func(wish *wish) { wish.prefix = map[string]string{"": "new-"}[wish.prefix] })
}

// changePolicy goes back to sync every other time.
func changePolicy(w *world) {
	edit(w, func(wish *wish) {
		wish.policy = cmp.Or(when(wish.policy == "sync", pick(w, "create-update", "create-update", "create-only", "create-delete")), "sync")
	})
}

func changeLimit(w *world) {
	edit(w, func(wish *wish) { wish.limit = pick(w, "", "off", "0", "1", "50%") })
}

func commitRows(w *world) {
	path := pick(w, fileNames...)
	w.git.change(func(files map[string]file) {
		switch w.random.IntN(6) {
		case 0, 1:
			delete(files, path)
		case 2:
			files[path] = file{name: pick(w, "g0", "g1", "c0", "l0")}
		default:
			files[path] = file{name: path, version: len(w.git.commits)}
		}
	})
	if !w.oneIn(4) {
		refresh(w)
	}
}

// commitFlaw may break a file and give its name to another at once.
func commitFlaw(w *world) {
	path := pick(w, fileNames...)
	w.git.change(func(files map[string]file) {
		files[path] = file{name: path, flaw: pick(w, unparsable, nameless, valueless, "", "")}
		if other := pick(w, fileNames...); other != path && w.oneIn(2) {
			files[other] = file{name: path}
		}
	})
	refresh(w)
}

func refresh(w *world) {
	w.note("refresh")
	w.api.editSet(func(set *argo.ApplicationSet) { set.Annotations[argo.AnnotationSetRefresh] = fmt.Sprint(w.api.version) })
	w.oracle.refreshedAt = append(w.oracle.refreshedAt, w.now)
}

// refreshStorm sends webhooks faster than Git answers. The commit must get through all the same.
func refreshStorm(w *world) {
	w.git.delay = 0
	w.git.down = false
	w.calm()
	leader := w.leader()
	w.git.delay = 1500 * time.Millisecond
	w.git.change(func(map[string]file) {})
	for range 5 {
		refresh(w)
		w.idle(time.Second)
	}
	w.git.delay = 0
	sources := w.api.status().Sources
	arrived := len(sources) == 1 && sources[0].Commit == w.git.head().Commit()
	w.require(arrived || leader == nil || leader != w.leader(), "refreshes kept a commit from being read: %v", sources)
}

func slowGit(w *world) {
	w.git.delay = pick(w, 0, 2*time.Second, 50*time.Second, 50*time.Second)
	w.note("Git answers after %s", w.git.delay)
}

func breakGit(w *world) {
	w.git.down = !w.git.down
	w.note("Git is down: %v", w.git.down)
}

func toggleCluster(w *world) {
	name := pick(w, clusterNames...)
	exists := w.api.store[secrets][name] != nil
	w.note("cluster %s exists: %v", name, !exists)
	if exists {
		w.api.put(secrets, name, nil)
	} else {
		w.api.putCluster(name)
	}
}

func loseClusters(w *world) {
	w.note("all clusters vanish")
	for _, name := range w.api.names(secrets) {
		w.api.put(secrets, name, nil)
	}
}

func flapCluster(w *world) {
	name := pick(w, clusterNames...)
	w.note("cluster %s vanishes", name)
	w.api.putCluster(name)
	w.api.put(secrets, name, nil)
	w.run(w.random.IntN(40))
	w.note("cluster %s returns", name)
	w.api.putCluster(name)
}

// confirm does what the command does.
func confirm(w *world) {
	if names, digest := w.oracle.awaitingConfirmation(); digest != "" {
		w.note("confirm %v", names)
		w.tally[sawConfirmation]++
		w.oracle.confirmations[digest] = names
		w.confirmDeletions(setName, digest)
	}
}

func (w *world) confirmDeletions(set, digest string) {
	w.askOf(set, appsetstatus.RequestSpec{Action: appsetstatus.ActionConfirm, Deletions: digest})
}

func (w *world) askOf(set string, spec appsetstatus.RequestSpec) (name string) {
	name = fmt.Sprintf("request-%06d", w.api.version)
	w.note("%s asks %s for %+v", name, set, spec)
	owner := w.api.namedSet(set)
	w.api.put(requests, name, &request{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Labels:          map[string]string{appsetstatus.LabelSetUID: string(owner.UID)},
		OwnerReferences: []metav1.OwnerReference{owner.OwnerReference()}, CreationTimestamp: metav1.Unix(w.now.Unix(), 0),
	}})
	return name
}

func degrade(w *world) {
	if w.oneIn(2) {
		w.argo.cure()
		return
	}
	w.withApplication(func(name string) {
		w.argo.workload(name).Degraded = true
		w.argo.reconcile(name, allSteps)
	})
}

func deleteByHand(w *world) {
	if alive := w.api.alive(); len(alive) > 0 {
		name := pick(w, alive...).Name
		w.note("%s is deleted by hand", name)
		w.api.deleteApplication(name)
	}
}

func letTimePass(w *world) { w.idle(pick(w, time.Second, 20*time.Second, 200*time.Second)) }

func lagWatch(w *world) {
	r, k := pick(w, w.replicas...), kind(w.random.IntN(int(kinds)))
	w.note("a watch of %s is stuck: %s", r.name, [...]string{"sets", "applications", "secrets", "reports", "projects", "releases", "requests"}[k])
	r.lagging[k] = true
}

func failRequests(w *world) {
	w.api.failing = pick(w, []kind{sets}, []kind{applications}, []kind{reports}, []kind{releases, requests}, []kind{sets, applications, secrets, reports, releases, requests})
	w.note("requests fail: %v", w.api.failing)
}

func restart(w *world) {
	r := pick(w, w.replicas...)
	w.note("%s restarts", r.name)
	if w.oneIn(2) {
		r.stop()
	}
	r.start()
}

func crash(w *world) {
	if r := pick(w, w.replicas...); r.term == nil {
		w.note("%s comes back", r.name)
		r.start()
	} else {
		w.note("%s dies", r.name)
		r.kill()
	}
}

// failOver hands the lease to a replica that has not seen what the leader last wrote.
func failOver(w *world) {
	leader := w.leader()
	if leader == nil || len(w.replicas) == 1 {
		return
	}
	w.note("the other replica's watch of sets is stuck")
	for _, r := range w.replicas {
		r.lagging[sets] = r != leader
	}
	loseClusters(w)
	w.idle(2 * time.Second)
	w.note("%s stops, and all clusters but one return", leader.name)
	leader.stop()
	for _, name := range clusterNames[1:] {
		w.api.putCluster(name)
	}
	w.idle(4 * time.Second)
}

func pauseLeader(w *world) { hinderLeader(w, "paused", func(r *replica) { r.paused = true }) }

func cutOffLeader(w *world) { hinderLeader(w, "cut off", func(r *replica) { r.cutOff = true }) }

// hinderLeader ends a hindrance, or begins one that lasts for long enough that the lease may run out.
func hinderLeader(w *world, how string, hinder func(*replica)) {
	for _, r := range w.replicas {
		if r.paused || r.cutOff {
			w.note("%s goes on", r.name)
			r.resume()
			return
		}
	}
	if leader := w.leader(); leader != nil {
		w.note("%s is %s", leader.name, how)
		hinder(leader)
		w.idle(pick(w, 3*time.Second, 12*time.Second, 20*time.Second))
	}
}

// takeOver starts or stops Argo CD's controller, which makes an Application that ours does not generate.
func takeOver(w *world) {
	if w.observing {
		return
	}
	if w.argo.setManaging(!w.argo.managing); w.argo.managing {
		w.run(w.random.IntN(30))
		w.argo.apply("argos-own", "argo")
		w.argo.reconcileSet()
	}
}

// whileDown lets something be lost that no replica remembers.
func whileDown(w *world, what string, lose func()) {
	w.note("%s while the controller is down", what)
	w.killAll()
	lose()
	for _, r := range w.replicas {
		r.start()
	}
}

func deleteReports(w *world) {
	w.deleted = nil
	for _, name := range w.api.names(reports) {
		w.api.put(reports, name, nil)
	}
}

func loseStatus(w *world) {
	whileDown(w, "the set is restored without its status", func() {
		deleteReports(w)
		w.api.editSet(func(set *argo.ApplicationSet) { set.Status = argo.SetStatus{} })
		w.oracle.recordsAreLost()
	})
}

func loseReports(w *world) {
	if w.oneIn(2) {
		whileDown(w, "the reports are deleted", func() { deleteReports(w) })
	} else {
		w.note("the reports are deleted")
		deleteReports(w)
	}
}

// resetCRD is an upgrade of Argo CD, or the `crds install` after it.
func resetCRD(w *world) {
	w.api.reset = !w.api.reset
	w.deleted = nil
	w.note("the CRD lacks our fields: %v", w.api.reset)
	for _, name := range w.api.names(sets) {
		w.api.editNamedSet(name, func(*argo.ApplicationSet) {})
	}
}

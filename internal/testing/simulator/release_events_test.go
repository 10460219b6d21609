package simulator

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func (f *fleet) events() []event {
	events := []event{
		(*world).deploy, (*world).deploy, letTimePass, lagWatch, lagWatch, failRequests,
		restart, crash, pauseLeader, cutOffLeader, loseReports, resetCRD,
	}
	for _, happen := range []func(){
		f.newVersion, f.newVersion, f.newCommit, f.newCommit, f.compareAll, f.compareAll, f.degrade, f.degrade,
		f.toggleCluster, f.toggleCluster, f.excuseCluster, f.powerCut, f.excuseApplication, f.pauseSet, f.pauseApplication,
		f.approve, f.approve, f.toggleWindow, f.freeze, f.move, f.move, f.loseStatus, f.loseReleases, f.toggleRepository, f.soakAWhile, f.soakAWhile,
		f.judgeStaging, f.judgeStaging, f.rollBack, f.resume, f.promote, f.requestPause, f.loseRequests,
	} {
		events = append(events, func(*world) { happen() })
	}
	return append(events, argoEvents...)
}

func (f *fleet) newVersion() {
	f.latest.version++
	f.note("version %d", f.latest.version)
	f.applySets()
}

// newCommit may come without a webhook.
func (f *fleet) newCommit() {
	if f.commit(!f.oneIn(3)); !f.oneIn(4) {
		f.refreshSets()
	}
	takeSteps(f.world)
}

func (f *fleet) commit(changesManifests bool) {
	if changesManifests {
		f.latest.commit = len(f.argo.contents)
	}
	f.argo.contents = append(f.argo.contents, f.latest.commit)
	f.note("commit %d has the manifests of %d", f.argo.head(), f.latest.commit)
}

func (f *fleet) refreshSets() {
	for _, name := range f.api.names(sets) {
		f.api.editNamedSet(name, func(set *argo.ApplicationSet) {
			set.Annotations[argo.AnnotationSetRefresh] = strconv.FormatUint(f.api.version, 10)
		})
	}
}

func (f *fleet) toggleRepository() {
	f.argo.unreachable = !f.argo.unreachable
	f.note("the repository cannot be reached: %v", f.argo.unreachable)
	f.refreshSets()
}

func (f *fleet) soakAWhile() { f.idle(soakTime) }

// loseReleases takes all, or the newest ones.
func (f *fleet) loseReleases() {
	from := pick(f.world, 0, len(f.history()))
	whileDown(f.world, "releases are lost", func() {
		for _, stored := range all[*storedRelease](&f.api.store, releases) {
			if stored.Spec.Number >= from {
				f.tally[sawLostRelease]++
				f.api.put(releases, stored.Name, nil)
			}
		}
	})
}

func (f *fleet) compareAll() { f.argo.catchUp() }

func (f *fleet) degrade() {
	f.withApplication(func(name string) {
		workload := f.argo.workload(name)
		workload.Degraded = !workload.Degraded
		f.argo.reconcile(name, allSteps)
		if f.oneIn(3) {
			f.run(f.random.IntN(20))
			f.argo.cure()
			f.argo.catchUp()
		}
	})
}

// toggleCluster leaves the first cluster alone, since a set without Applications is never ready.
func (f *fleet) toggleCluster() {
	name := fleetClusters[1]
	exists := f.api.store[secrets][name] != nil
	f.note("cluster %s exists: %v", name, !exists)
	if delete(f.known, name); exists {
		f.api.put(secrets, name, nil)
	} else {
		f.api.putCluster(name)
	}
}

func (f *fleet) excuseCluster() {
	if stored, exists := f.api.store[secrets][fleetClusters[1]].(*corev1.Secret); exists {
		secret := stored.DeepCopy()
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, appsetstatus.AnnotationExcused, when(!isExcused(stored), "power cut"))
		f.note("cluster %s is excused: %v", secret.Name, isExcused(secret))
		f.api.put(secrets, secret.Name, secret)
	}
}

// powerCut has a release go past a dead cluster.
func (f *fleet) powerCut() {
	for _, name := range f.layers(fleetClusters[1]) {
		f.argo.workload(name).Degraded = true
	}
	f.excuseCluster()
	f.deploy()
}

func (f *fleet) excuseApplication() {
	f.withApplication(func(name string) {
		if cluster, _ := placeOf(name); cluster == fleetClusters[1] {
			f.annotateApplication(name, appsetstatus.AnnotationExcused, when(!isExcused(f.api.application(name)), "known fault"))
		}
	})
}

func (f *fleet) pauseApplication() {
	f.withApplication(func(name string) {
		f.annotateApplication(name, appsetstatus.AnnotationPaused, when(!isPaused(f.api.application(name)), "incident"))
	})
}

func (f *fleet) annotateApplication(name, key, value string) {
	if f.api.application(name).Annotations[key] != value {
		f.note("%s gets %s=%q", name, key, value)
		f.api.editApplication(name, func(app *argo.Application) { metav1.SetMetaDataAnnotation(&app.ObjectMeta, key, value) })
	}
}

func (f *fleet) pauseSet() {
	name := pick(f.world, append(f.api.names(sets), setName)...)
	f.setPaused(name, !isPaused(f.api.namedSet(name)))
}

func (f *fleet) setPaused(name string, paused bool) {
	if paused == isPaused(f.api.namedSet(name)) {
		return
	}
	f.note("the set %s is paused: %v", name, paused)
	if delete(f.pausedSince, name); paused {
		f.pausedSince[name] = f.now
	}
	f.api.editNamedSet(name, func(set *argo.ApplicationSet) {
		set.Annotations[appsetstatus.AnnotationPaused] = when(paused, "incident")
	})
}

func (f *fleet) toggleWindow() { f.setWindow(!isFrozen(f.api.store[projects][projectName])) }

// freeze has a release run into a deny window.
func (f *fleet) freeze() {
	f.setWindow(true)
	f.newCommit()
	f.idle(time.Second)
	f.argo.catchUp()
}

func (f *fleet) setWindow(deny bool) {
	if deny == isFrozen(f.api.store[projects][projectName]) {
		return
	}
	f.note("the project denies syncs: %v", deny)
	project := &argo.AppProject{}
	if deny {
		project.Spec.SyncWindows = []argo.SyncWindow{{Kind: "deny", Schedule: "* * * * *", Duration: "1h", Applications: []string{"*"}}}
	}
	f.api.put(projects, projectName, project)
}

// move makes the claim first, as the docs say. After that the old set gives web up, and may take that back.
func (f *fleet) move() {
	switch {
	case f.successor == "":
	case f.api.store[sets]["heir"] == nil:
		f.applyHeir()
	default:
		f.applyLegacy(!strings.Contains(string(f.api.namedSet("legacy").Spec), `"web"`))
	}
}

func (f *fleet) loseStatus() {
	name := pick(f.world, f.api.names(sets)...)
	whileDown(f.world, "the set "+name+" is restored without its status", func() {
		deleteReports(f.world)
		f.api.editNamedSet(name, func(set *argo.ApplicationSet) { set.Status = argo.SetStatus{} })
	})
}

// confirmAll releases the deletions that a lost status has held.
func (f *fleet) confirmAll() {
	for _, set := range all[*argo.ApplicationSet](&f.api.store, sets) {
		if held := set.Status.HeldDeletions; held != nil && held.Digest != "" {
			f.note("the deletions of %s are confirmed", set.Name)
			f.confirmDeletions(set.Name, held.Digest)
		}
	}
}

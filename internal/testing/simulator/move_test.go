package simulator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

const parentName = "root"

var (
	moveSets  = []string{setName, "yard"}
	workloads = []string{"a", "b", "c", "d"}
)

// How the two sets get their rows.
const (
	fromGit    = "from Git"
	byHand     = "by hand"
	fromParent = "from a parent"
)

// placement is the row of one workload.
type placement struct{ set, name, movedFrom string }

// layout is a commit: the placement of each workload that is wanted.
type layout map[string]placement

// mover is the plot of a history in which workloads pass between names and sets.
type mover struct {
	*world
	rowsCome string
	layouts  []layout
	// retired has the workloads that a layout has left out, and orphaned those that may have lost their Application.
	retired, orphaned map[string]bool
	// settled says that the sets have carried out the last layout.
	settled bool
}

// newMover returns once the two sets have two workloads each.
func newMover(w *world, rowsCome string) *mover {
	m := &mover{world: w, rowsCome: rowsCome, retired: map[string]bool{}, orphaned: map[string]bool{}}
	w.plot = m
	w.entryBudget, w.api.crds = 1<<20, currentCRDs
	w.note("the rows come %s", m.rowsCome)
	first := layout{}
	for i, workload := range workloads {
		first[workload] = placement{set: moveSets[i%2], name: workload}
	}
	m.layouts = []layout{first}
	m.commit()
	for _, set := range moveSets {
		m.applySet(set)
	}
	m.putParent(false)
	w.startReplicas()
	m.settle()
	return m
}

// playMoves returns the world after a history of moves, renames and their reverts, or at its first breach.
func playMoves(seed uint64) *world {
	w := newWorld(seed)
	defer w.killAll()
	m := newMover(w, pick(w, fromGit, fromGit, byHand, fromParent))
	events := []event{(*world).deploy, letTimePass, lagWatch, failRequests, restart, crash, pauseLeader, cutOffLeader, loseReports, resetCRD, slowGit, breakGit}
	for _, happen := range []func(){m.move, m.move, m.swap, m.rename, m.rename, m.revert, m.revert, m.retire, m.breakAndMove, m.settle} {
		events = append(events, func(*world) { happen() })
	}
	w.happen(8, append(events, argoEvents...))
	m.settle()
	for _, set := range moveSets {
		m.refresh(set)
	}
	w.requireRest()
	return w
}

func TestADeletionThatWaitsForItsSourcesKeepsLookingAtTheOtherSets(t *testing.T) {
	w := newWorld(1)
	defer w.killAll()
	m := newMover(w, fromGit)
	m.change(func(next layout) { delete(next, "c") })
	m.refresh(setName)
	w.idle(time.Second)
	w.git.delay = time.Minute
	w.idle(2 * plan.SuccessorGrace)
	waitsFor := func() string { return w.api.statusOf(setName).Applications[0].Cause().Message }
	require.Contains(t, waitsFor(), "about to be deleted")

	m.refresh(otherSet(setName))
	w.idle(5 * time.Second)
	require.Contains(t, waitsFor(), "the set yard is reading its sources")
	require.Empty(t, w.breach)
}

func (m *mover) layout() layout { return m.layouts[len(m.layouts)-1] }

// change makes one commit. An annotation names one predecessor, so a rename is let finish before the next change.
func (m *mover) change(edit func(layout)) {
	next := maps.Clone(m.layout())
	edit(next)
	renames := func(from, to layout) bool {
		return slices.ContainsFunc(workloads, func(w string) bool { return from[w].name != "" && to[w].name != "" && from[w].name != to[w].name })
	}
	if renames(m.layout(), next) || len(m.layouts) > 1 && renames(m.layouts[len(m.layouts)-2], m.layout()) {
		m.settle()
	}
	for _, workload := range workloads {
		m.retired[workload] = m.retired[workload] || next[workload].name == ""
		// It is handed to a set that no longer wants it, if that is quick to change its mind.
		m.orphaned[workload] = m.orphaned[workload] || next[workload].name == "" && !m.settled
	}
	m.layouts, m.settled = append(m.layouts, next), false
	m.note("layout %v", next)
	m.release()
}

func (m *mover) withWorkload(edit func(workload string, at placement) placement) {
	if workload := pick(m.world, workloads...); m.layout()[workload].name != "" {
		m.change(func(next layout) { next[workload] = edit(workload, next[workload]) })
	}
}

func otherSet(set string) string { return moveSets[1-slices.Index(moveSets, set)] }

func (m *mover) move() {
	m.withWorkload(func(_ string, at placement) placement { return placement{set: otherSet(at.set), name: at.name} })
}

// swap may leave a set with nothing, or move more than half of it.
func (m *mover) swap() {
	to := pick(m.world, append([]string{""}, moveSets...)...)
	m.change(func(next layout) {
		for workload, at := range next {
			next[workload] = placement{set: map[bool]string{true: otherSet(at.set), false: to}[to == ""], name: at.name}
		}
	})
}

func (m *mover) rename() {
	m.withWorkload(func(workload string, at placement) placement {
		m.tally[sawRename]++
		return placement{pick(m.world, moveSets...), fmt.Sprint(workload, "-", len(m.layouts)), at.set + "/" + at.name}
	})
}

func (m *mover) revert() {
	if len(m.layouts) < 2 {
		return
	}
	m.tally[sawRevert]++
	before := m.layouts[len(m.layouts)-2]
	m.change(func(next layout) {
		clear(next)
		maps.Copy(next, before)
	})
}

func (m *mover) retire() {
	workload := pick(m.world, workloads...)
	m.change(func(next layout) { delete(next, workload) })
}

// breakAndMove is a commit that spoils the file that it moves, and the commit that mends it.
func (m *mover) breakAndMove() {
	workload := pick(m.world, workloads...)
	if m.rowsCome != fromGit || m.layout()[workload].name == "" {
		return
	}
	m.settle()
	m.layouts = append(m.layouts, m.layout()) // The broken commit changes nothing that is meant.
	at := m.layout()[workload]
	m.git.change(func(files map[string]file) {
		delete(files, at.set+"/"+workload)
		files[otherSet(at.set)+"/"+workload] = file{flaw: unparsable}
	})
	m.refresh(at.set)
	m.idle(pick(m.world, 7*time.Second, 30*time.Second, 11*time.Minute))
	m.change(func(next layout) { next[workload] = placement{set: otherSet(at.set), name: at.name} })
}

// release gets the last layout to the sets.
func (m *mover) release() {
	first := pick(m.world, moveSets...)
	switch m.rowsCome {
	case fromGit:
		m.commit()
		m.refresh(first)
	case byHand:
		m.applySet(first)
		m.run(m.random.IntN(40))
		m.applySet(otherSet(first))
	case fromParent:
		m.syncParent()
	}
}

// syncParent applies the second set only once the first is ready, as sync waves do.
func (m *mover) syncParent() {
	m.tally[sawParentSync]++
	// What leaves a set joins a list that is waiting for a confirmation, and the wave would then fail until a person acts.
	for round := 0; round < 12 && m.api.statusOf(moveSets[0]).HeldDeletions != nil; round++ {
		m.mend(round)
	}
	m.putParent(true, moveSets...)
	m.applySet(moveSets[0])
	m.putParent(true, moveSets[1])
	m.idle(pick(m.world, 0, 30*time.Second))
	for round := 0; round < 12 && !m.ready(moveSets[0]); round++ {
		m.mend(round)
	}
	m.require(m.ready(moveSets[0]), "the parent's first wave never ended: %s", m.verdict(moveSets[0]).Message)
	m.applySet(moveSets[1])
	m.putParent(false)
}

func (m *mover) putParent(syncing bool, outOfSync ...string) {
	if m.rowsCome != fromParent {
		return
	}
	m.note("the parent syncs: %v, and has yet to apply %v", syncing, outOfSync)
	parent := &argo.Application{Spec: []byte(m.applicationSpec(argo.LocalClusterServer, 1))}
	parent.Status.Resources.SetsOutOfSync = outOfSync
	if syncing {
		parent.Status.OperationState = &argo.OperationState{Phase: "Running"}
	}
	m.api.put(applications, parentName, parent)
}

func rowOfWorkload(workload string, at placement) string {
	return fmt.Sprintf(`{"name":%q,"workload":%q,"movedFrom":%q}`, at.name, workload, at.movedFrom)
}

func (m *mover) commit() {
	files := map[string]file{}
	for workload, at := range m.layout() {
		files[at.set+"/"+workload] = file{row: rowOfWorkload(workload, at)}
	}
	m.git.commit(files)
}

const moveSpec = `{"goTemplate":true,"generators":[%s],"template":{"metadata":{"name":"{{.name}}","labels":{"workload":"{{.workload}}"},
"annotations":{"appsetstatus.io/moved-from":"{{.movedFrom}}"}},"spec":%s}}`

func (m *mover) applySet(set string) {
	var rows []string
	for _, workload := range workloads {
		if at := m.layout()[workload]; at.set == set {
			rows = append(rows, rowOfWorkload(workload, at))
		}
	}
	generator := `{"list":{"elements":[` + strings.Join(rows, ",") + `]}}`
	if m.rowsCome == fromGit {
		generator = `{"git":{"repoURL":"https://git.example.com/rows","revision":"main","files":[{"path":"` + set + `/*.json"}]}}`
	}
	m.note("%s is applied", set)
	m.api.applySet(set, fmt.Appendf(nil, moveSpec, generator, m.applicationSpec(argo.LocalClusterServer, 1)), func(annotations map[string]string) {
		annotations[argo.AnnotationTrackingID] = when(m.rowsCome == fromParent, parentName+":argoproj.io/ApplicationSet:argocd/"+set)
	})
}

func (m *mover) refresh(set string) {
	m.note("%s is refreshed", set)
	m.api.editNamedSet(set, func(set *argo.ApplicationSet) { set.Annotations[argo.AnnotationSetRefresh] = fmt.Sprint(m.api.version) })
}

// mend ends the faults, and gives the sets more time with each round.
func (m *mover) mend(round int) {
	m.git.delay, m.git.down = 0, false
	for _, r := range m.replicas {
		r.resume()
	}
	m.argo.cure()
	m.argo.repair(m.argo.selfHeal)
	m.deploy()
	m.idle(time.Duration(round) * 10 * time.Second)
	for _, set := range moveSets {
		m.confirmRetired(set)
	}
}

// confirmRetired is a person who confirms only what was meant to go.
func (m *mover) confirmRetired(set string) {
	status := m.api.statusOf(set)
	if status.HeldDeletions == nil || status.HeldDeletions.Digest == "" {
		return
	}
	for _, name := range status.HeldDeletions.Examples {
		if app := m.api.application(name); app == nil || !m.retired[app.Labels["workload"]] {
			return
		}
	}
	m.note("the deletions of %s are confirmed", set)
	m.confirmDeletions(set, status.HeldDeletions.Digest)
}

// settle requires that the sets come to the last layout.
func (m *mover) settle() {
	m.note("the faults stop")
	m.mend(0)
	for round := 1; round < 12 && m.unfinished() != ""; round++ {
		m.mend(round)
	}
	m.require(m.unfinished() == "", "the sets never settled: %s", m.unfinished())
	m.idle(35 * time.Second) // A deletion that failed waits for its turn.
	m.settled = true
}

func (m *mover) unfinished() string {
	for _, workload := range workloads {
		if at := m.layout()[workload]; at.name != "" && !m.api.namedSet(at.set).Owns(m.api.application(at.name)) {
			return fmt.Sprintf("%s lacks %s: %s", at.set, at.name, m.verdict(at.set).Message)
		}
	}
	for _, app := range all[*argo.Application](&m.api.store, applications) {
		workload := app.Labels["workload"]
		if ownerless := argo.OwnerName(app) == ""; app.Name != parentName && m.layout()[workload].name != app.Name && (!ownerless || !m.orphaned[workload]) {
			return app.Name + " is left"
		}
	}
	for _, set := range moveSets {
		if !m.ready(set) {
			return m.verdict(set).Message
		}
	}
	return ""
}

func (m *mover) verdict(set string) appsetstatus.Condition {
	return appsetstatus.FindCondition(m.api.namedSet(set).Status.Conditions, appsetstatus.Ready)
}

func (m *mover) ready(name string) bool {
	set := m.api.namedSet(name)
	observed := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.ConditionObserved).Message
	return observed == fmt.Sprint("generation ", set.Generation) && m.verdict(name).State().IsTrue()
}

func (m *mover) changed(kind)              {}
func (m *mover) passBegan(*term)           {}
func (m *mover) checkSync(string, release) {}

// checkVerdict is the rule that Ready means now, for all that a set wants and has.
func (m *mover) checkVerdict() {
	for _, set := range moveSets {
		if m.leader() == nil || !m.ready(set) {
			continue
		}
		for _, entry := range m.api.statusOf(set).Applications {
			moving := entry.Cause().Reason == appsetstatus.ReasonWaitingForMove
			m.require(moving || isReady(m.api.application(entry.Name)), "%s reads Ready while %s is not", set, entry.Name)
		}
	}
}

func (m *mover) checkWrite(_ *term, before, after *argo.Application) {
	if before != nil && argo.OwnerName(before) == "" && argo.OwnerName(after) != "" {
		m.tally[sawMove]++
	}
}

// checkDeletion is the rule that a move costs no workload.
func (m *mover) checkDeletion(_ *term, name string) {
	if app := m.api.application(name); slices.Contains(app.Finalizers, argo.FinalizerResources) {
		m.tally[sawDeletion]++
		m.require(m.retired[app.Labels["workload"]], "%s was deleted with its workload, which has always been wanted", name)
	}
}

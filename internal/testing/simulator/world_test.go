package simulator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

var epoch = time.Unix(1_800_000_000, 0)

// plot has the rules of one kind of history.
type plot interface {
	// changed is told of every write to the API server, by anybody.
	changed(kind)
	passBegan(*term)
	// checkWrite gets nil before a create.
	checkWrite(t *term, before, after *argo.Application)
	checkDeletion(t *term, name string)
	// checkSync is told what Argo CD starts to deploy.
	checkSync(name string, deployed release)
	checkVerdict()
}

// world is one history.
type world struct {
	seed   uint64
	random *rand.Rand
	now    time.Time

	plot     plot
	api      *apiServer
	git      *gitServer
	argo     *argoCD
	oracle   *oracle
	replicas []*replica
	// wish is what the set's manifest says.
	wish wish
	// entryBudget is small in some histories, so that their sets need shards.
	entryBudget int
	observing   bool
	// deleted has the times of the deletions that count under auto, as far as a record of them can have lasted.
	deleted []time.Time

	// running is the task that has the processor.
	running *task
	history []string
	tally   tally
	breach  string
}

func newWorld(seed uint64) *world {
	w := &world{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: epoch, tally: tally{}}
	w.api = newAPIServer(w)
	w.git = &gitServer{world: w}
	w.argo = newArgoCD(w)
	return w
}

// play returns the world after the history of one set whose rows come and go, or at its first breach.
func play(seed uint64) *world {
	w := newWorld(seed)
	defer w.killAll()
	w.oracle = newOracle(w)
	w.plot = w.oracle
	w.begin()
	w.happen(14, slices.Concat(events, argoEvents))
	if !w.observing && w.oneIn(5) {
		w.deleteSet()
	} else {
		w.end()
	}
	return w
}

func (w *world) killAll() {
	for _, r := range w.replicas {
		r.kill()
	}
}

func (w *world) happen(count int, events []event) {
	// Each history has only some kinds of event, which then meet far more often than they would among all.
	kinds := slices.DeleteFunc(slices.Clone(events), func(event) bool { return w.random.IntN(3) > 0 })
	for i := 0; i < count && len(kinds) > 0 && w.breach == ""; i++ {
		pick(w, kinds...)(w)
		switch w.random.IntN(5) {
		case 0:
			w.calm()
		case 4:
			// The next event meets a deletion whose wait is ending.
			w.idle(plan.SuccessorGrace)
			w.run(w.random.IntN(30))
		case 1:
			w.run(w.random.IntN(60))
		default:
			w.run(w.random.IntN(12))
		}
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) note(format string, args ...any) {
	if w.breach == "" {
		w.history = append(w.history, fmt.Sprintf("%8.3fs ", w.now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
	}
}

// require records the first breach.
func (w *world) require(holds bool, format string, args ...any) {
	if !holds && w.breach == "" {
		w.breach = fmt.Sprintf(format, args...)
	}
}

func (w *world) Now() time.Time                  { return w.now }
func (w *world) Since(t time.Time) time.Duration { return w.now.Sub(t) }

func (w *world) begin() {
	w.wish = wish{
		list: []string{"l0", "l1"}, version: 1, policy: cmp.Or(when(w.oneIn(10), "create-only"), "sync"), waves: w.oneIn(4), syncPolicy: w.argo.syncPolicy(),
		limit: pick(w, "", "", "off", "1", "2", "50%"), eager: w.oneIn(8),
	}
	w.entryBudget = pick(w, 1<<20, 1<<20, 1500)
	w.observing = w.oneIn(16)
	w.api.crds = pick(w, currentCRDs, currentCRDs, releasedCRDs)
	w.note("%+v, a budget of %d bytes, observing: %v, %s CRDs", w.wish, w.entryBudget, w.observing, w.api.crds)
	for _, name := range clusterNames {
		w.api.putCluster(name)
	}
	w.git.commit(map[string]file{"g0": {name: "g0"}, "g1": {name: "g1"}})
	w.api.putSet(w.wish)
	w.argo.managing = w.observing
	w.startReplicas()
}

func (w *world) startReplicas() {
	for i := range pick(w, 1, 1, 2) {
		r := &replica{world: w, name: fmt.Sprint("replica-", i)}
		w.replicas = append(w.replicas, r)
		r.start()
	}
	if !w.oneIn(8) {
		w.deploy()
	}
}

// end mends everything, after which the set must become ready and come to rest.
func (w *world) end() {
	w.note("the faults stop")
	w.api.failing = nil
	w.git.delay = 0
	w.git.down = false
	w.argo.cure()
	w.argo.setManaging(w.observing)
	w.wish.list = []string{"l0", "l1"}
	w.wish.policy, w.wish.dropped = "sync", false
	w.api.putSet(w.wish)
	w.git.commit(map[string]file{"g0": {name: "g0", version: w.git.head().files["g0"].version}})
	removeStrangers(w)
	refresh(w)
	for _, r := range w.replicas {
		r.resume()
	}
	w.calm()
	for round := 0; round < 6 && !w.oracle.finished(); round++ {
		confirm(w)
		w.argo.repair(w.argo.selfHeal)
		w.deploy()
		if round > 0 {
			w.idle(time.Duration(round) * 20 * time.Second) // Failed writes and readings wait for their turn.
		}
	}
	w.require(w.oracle.finished(), "the set never became ready: %s", w.oracle.describe())
	w.requireRest()
}

func (w *world) requireRest() {
	w.idle(6 * time.Second)
	before := w.api.writes
	if w.oneIn(2) {
		w.note("restart at rest")
		w.replicas[0].start()
	}
	w.idle(pick(w, 20*time.Second, 20*time.Second, 4*time.Minute))
	allowed := 0
	if w.api.crds == releasedCRDs {
		allowed = 3 // After a start it has to try whether the set and its two reports take the new fields.
	}
	w.require(w.api.writes-before <= allowed, "%d writes at rest", w.api.writes-before)
}

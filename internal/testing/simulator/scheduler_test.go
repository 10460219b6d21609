package simulator

import (
	"iter"
	"time"
)

// task is a pass or a rendering. It runs only while the scheduler waits for it.
type task struct {
	next  func() (struct{}, bool)
	yield func(struct{}) bool
	// mayGo is nil unless the task waits for something.
	mayGo func() bool
	done  bool
	// reading is what a rendering was told.
	reading *reading
	// began is when a pass did, and cached counts the changes that its cache had by then.
	began  time.Time
	cached [kinds]int
}

func newTask(run func()) *task {
	t := &task{}
	t.next, _ = iter.Pull(func(yield func(struct{}) bool) { // Every task is run to its end.
		t.yield = yield
		run()
	})
	return t
}

func (t *task) runnable() bool { return t != nil && !t.done && (t.mayGo == nil || t.mayGo()) }

// resume lets a task take one step.
func (w *world) resume(t *task) {
	w.running = t
	_, more := t.next()
	t.done = !more
	w.running = nil
}

// pause lets anything happen before the running task goes on.
func (w *world) pause() { w.pauseUntil(nil) }

func (w *world) pauseUntil(mayGo func() bool) {
	if t := w.running; t != nil {
		t.mayGo = mayGo
		t.yield(struct{}{})
	}
}

const stepTime = 100 * time.Microsecond

// step makes one of the machines' possible moves, and reports whether there was one.
func (w *world) step() bool {
	var moves []func()
	for _, r := range w.replicas {
		moves = r.appendMoves(moves)
	}
	if len(moves) == 0 || w.breach != "" {
		return false
	}
	pick(w, moves...)()
	w.now = w.now.Add(stepTime)
	return true
}

// run makes some moves, and lets a little time pass when there is none.
func (w *world) run(steps int) {
	for range steps {
		if !w.step() {
			w.now = w.now.Add(50 * time.Millisecond)
		}
	}
}

// idle lets time pass, in which the machines do all that they have to.
func (w *world) idle(duration time.Duration) {
	for end := w.now.Add(duration); w.breach == ""; {
		for steps := 0; w.step(); steps++ {
			w.require(steps < 5000, "the controller is busy without end")
		}
		if !w.now.Before(end) {
			return
		}
		next := end
		for _, r := range w.replicas {
			if at := r.wakesAt(); at.After(w.now) && at.Before(next) {
				next = at
			}
		}
		w.now = next
	}
}

// calm lets the watches catch up and the API server recover, and then judges the set. A slow source stays slow.
func (w *world) calm() {
	w.api.failing = nil
	for _, r := range w.replicas {
		r.lagging = [kinds]bool{}
	}
	// Long enough for a lease to run out, if it has to; and for a failed pass to be tried again.
	for i := 0; i < 8 && w.leader() == nil; i++ {
		w.idle(4 * time.Second)
	}
	w.idle(3 * time.Second)
	w.plot.checkVerdict()
	w.checkWholePlan()
}

// deploy lets Argo CD and the controller take turns until the set has what it can get.
func (w *world) deploy() {
	w.calm()
	if w.oneIn(8) { // The sets are judged in the middle of the syncs too.
		for _, name := range w.argo.children() {
			w.argo.reconcile(name, pick(w, 1, 3, 4))
		}
		w.calm()
	}
	for round := 0; round < 12 && w.argo.catchUp(); round++ {
		w.calm()
	}
}

// leader returns the replica that may write now, or nil.
func (w *world) leader() *replica {
	for _, r := range w.replicas {
		if r.term != nil && !r.paused && !r.cutOff && r.term.leading && w.api.holdsLease(r) {
			return r
		}
	}
	return nil
}

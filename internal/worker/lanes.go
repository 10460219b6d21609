package worker

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// lane is a class of jobs with places of its own. A job starts in the small lane and moves on as it uses more, so that
// it waits only behind those of about its own size, and only the large lane needs room for whole budgets.
type lane int

const (
	small lane = iota
	medium
	large
	laneCount
)

const (
	smallBytes  = 64 << 20
	smallCPU    = 250 * time.Millisecond
	mediumBytes = 128 << 20
	mediumCPU   = 2500 * time.Millisecond
)

func laneFor(used usage) lane {
	switch {
	case used.bytes > mediumBytes || used.cpu > mediumCPU:
		return large
	case used.bytes > smallBytes || used.cpu > smallCPU:
		return medium
	}
	return small
}

// lanes hands out the places.
type lanes struct {
	mutex  sync.Mutex
	queues [laneCount]queue
}

type queue struct {
	free    int
	waiting []*waiter
	// served has the namespaces that got a place which they had waited for.
	served map[string]service
	turns  int
}

type service struct{ lastTurn, turns int }

// ticket says whose a job is, and since when it has been under way.
type ticket struct {
	namespace string
	began     time.Time
}

type waiter struct {
	ticket
	admitted chan struct{}
}

func newLanes(places int) *lanes {
	quarter := max(places/4, 1)
	l := &lanes{}
	for i, free := range [laneCount]int{small: places - 2*quarter, medium: quarter, large: quarter} {
		l.queues[i] = queue{free: free, served: map[string]service{}}
	}
	return l
}

// enter waits for a place that suits the need.
func (l *lanes) enter(ctx context.Context, need lane, t ticket) (lane, error) {
	l.mutex.Lock()
	if held, ok := l.takeFree(need); ok {
		l.mutex.Unlock()
		return held, nil
	}
	q := &l.queues[need]
	w := &waiter{ticket: t, admitted: make(chan struct{})}
	q.waiting = append(q.waiting, w)
	l.mutex.Unlock()

	select {
	case <-w.admitted:
		return need, nil
	case <-ctx.Done():
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if i := slices.Index(q.waiting, w); i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	} else {
		q.passOn()
	}
	return need, ctx.Err()
}

// move exchanges a place for one that suits the need, if one is free.
func (l *lanes) move(from, need lane) (lane, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	held, ok := l.takeFree(need)
	if !ok {
		return from, false
	}
	l.queues[from].passOn()
	return held, true
}

func (l *lanes) leave(held lane) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.queues[held].passOn()
}

// wanted reports whether a job waits for a place in the lane.
func (l *lanes) wanted(held lane) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.queues[held].waiting) > 0
}

// takeFree lets a medium job borrow a large place. Small ones are too short to be worth a further process.
func (l *lanes) takeFree(need lane) (lane, bool) {
	if need == medium && l.queues[medium].free == 0 {
		need = large
	}
	if l.queues[need].free == 0 {
		return need, false
	}
	l.queues[need].free--
	return need, true
}

// passOn gives a place to the job whose turn it is.
func (q *queue) passOn() {
	if len(q.waiting) == 0 {
		q.free++
		clear(q.served)
		return
	}
	next := slices.MinFunc(q.waiting, q.compare)
	q.turns++
	q.served[next.namespace] = service{lastTurn: q.turns, turns: q.served[next.namespace].turns + 1}
	close(next.admitted)
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool { return w == next })
}

// compare puts first the namespace whose turn is longest ago. Its turns go to its oldest and its newest job in
// alternation: nothing says yet which of a crowd of jobs are heavy, and one that comes later should not wait for them all.
func (q *queue) compare(a, b *waiter) int {
	served := q.served[a.namespace]
	byAge := a.began.Compare(b.began)
	if served.turns%2 == 1 {
		byAge = -byAge
	}
	return cmp.Or(cmp.Compare(served.lastTurn, q.served[b.namespace].lastTurn), byAge)
}

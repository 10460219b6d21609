package reconcile

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// triggers hold what the watches have to tell the next pass over a set.
type triggers struct {
	// waitsForName says that the set wants the name of an Application that it does not own.
	waitsForName atomic.Bool
	// mayLackApplications is false if all that the set wants is applied.
	mayLackApplications atomic.Bool
	usesHooks           atomic.Bool

	mutex      sync.Mutex
	changes    changes
	cancelPass context.CancelFunc
}

type changes struct {
	// applications has the last version of each that changed, and nil for one that is gone. Unlike the cache, which
	// moves on while a pass reads it, they never have a later change without an earlier one.
	applications map[string]*argo.Application
	// clusters and relations say that a cluster Secret, or a related set or its Applications, have changed.
	clusters, relations bool
	// replanFor, unless empty, says why the next pass must plan for the whole set.
	replanFor string
}

// notice lets a watch add to the changes.
func (t *triggers) notice(add func(*changes)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	add(&t.changes)
}

func (t *triggers) noticeApplication(name string, app *argo.Application) {
	t.notice(func(c *changes) {
		if c.applications == nil {
			c.applications = map[string]*argo.Application{}
		}
		c.applications[name] = app
	})
}

func (t *triggers) replan(because string) { t.notice(func(c *changes) { c.replanFor = because }) }

func (t *triggers) take() changes {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	taken := t.changes
	t.changes = changes{}
	return taken
}

// interruptible returns a context for a pass that ends when interrupt is called.
func (t *triggers) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	ctx, t.cancelPass = context.WithCancel(ctx)
	return ctx, t.cancelPass
}

// interrupt stops a pass that is writing what the set no longer asks for.
func (t *triggers) interrupt() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.cancelPass != nil {
		t.cancelPass()
	}
}

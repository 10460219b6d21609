package lease

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocktesting "k8s.io/utils/clock/testing"
)

// slowLock takes its time over each write, and may fail it.
type slowLock struct {
	resourcelock.Interface
	clock *clocktesting.FakeClock
	takes time.Duration
	err   error
}

func (*slowLock) Identity() string { return "me" }

func (l *slowLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	l.clock.Step(l.takes)
	return l.err
}

var mine = resourcelock.LeaderElectionRecord{HolderIdentity: "me"}

func newFence() (*Fence, *slowLock) {
	lock := &slowLock{clock: clocktesting.NewFakeClock(time.Unix(1_800_000_000, 0))}
	return &Fence{Interface: lock, Clock: lock.clock}, lock
}

func TestAFenceIsOpenOnlyShortlyAfterARenewalWasSent(t *testing.T) {
	fence, lock := newFence()
	assert.ErrorIs(t, fence.Check(), ErrLapsed, "before it leads")

	lock.takes = RenewDeadline - time.Second
	require.NoError(t, fence.Update(t.Context(), mine))
	assert.NoError(t, fence.Check())
	lock.takes, lock.err = time.Second, errors.New("down")
	require.Error(t, fence.Update(t.Context(), mine))
	assert.ErrorIs(t, fence.Check(), ErrLapsed)

	lock.err = nil
	require.NoError(t, fence.Update(t.Context(), mine))
	assert.NoError(t, fence.Check(), "nobody could have taken the lease yet")
	require.NoError(t, fence.Update(t.Context(), resourcelock.LeaderElectionRecord{}))
	assert.ErrorIs(t, fence.Check(), ErrLapsed, "it has released the lease")
}

func TestALeaseThatRanOutIsNotTakenUpAgainInTheSameTerm(t *testing.T) {
	fence, lock := newFence()
	require.NoError(t, fence.Update(t.Context(), mine))
	lock.clock.Step(Duration)
	assert.ErrorIs(t, fence.Update(t.Context(), mine), ErrLapsed)
	assert.ErrorIs(t, fence.Check(), ErrLapsed)
}

func TestAGuardedClientStillReads(t *testing.T) {
	var served []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { served = append(served, r.Method) }))
	defer server.Close()
	fence, _ := newFence()
	send := func(method string) error {
		request, err := http.NewRequestWithContext(t.Context(), method, server.URL, strings.NewReader("{}"))
		require.NoError(t, err)
		reply, err := fence.Guard(server.Client()).Do(request)
		if err != nil {
			return err
		}
		return reply.Body.Close()
	}
	assert.NoError(t, send(http.MethodGet))
	assert.ErrorIs(t, send(http.MethodDelete), ErrLapsed)
	require.NoError(t, fence.Update(t.Context(), mine))
	assert.NoError(t, send(http.MethodPatch))
	assert.Equal(t, []string{http.MethodGet, http.MethodPatch}, served)
}

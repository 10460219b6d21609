package git

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlotsAreBoundedAndNoServerOrTenantTakesAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots()
		var releases []func()
		fill := func(server func(int) string, tenant string) (taken int) {
			for ; ; taken++ {
				release, err := s.take(t.Context(), server(taken), tenant, time.Minute)
				if err != nil {
					assertFailure(t, err, isUnavailable, "waited for 1m0s")
					return taken
				}
				releases = append(releases, release)
			}
		}
		each := func(i int) string { return fmt.Sprint("server-", i) }
		assert.Equal(t, maxShare, fill(func(int) string { return "hanging" }, ""))
		assert.Equal(t, maxShare, fill(each, "team"))
		assert.Equal(t, maxSessions-2*maxShare, fill(each, ""))

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.take(cancelled, "other", "", time.Minute)
		require.ErrorIs(t, err, context.Canceled)

		time.AfterFunc(time.Second, releases[0])
		releases[0], err = s.take(t.Context(), "other", "", time.Minute)
		require.NoError(t, err)
		synctest.Wait()
		for _, release := range releases {
			release()
		}
		assert.Equal(t, [3]int{}, [3]int{s.taken, len(s.byServer) + len(s.byTenant), len(s.waiting)})
	})
}

package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

func TestAConflictDoesNotCostALaterGroupItsRelease(t *testing.T) {
	staging, prod := serviceIn("staging", 1, soaks), serviceIn("prod", 2)
	f := released(t, waves(t), staging, prod)
	f.commitToAll().shows("staging@2 prod@1:Soaking")
	f.commitToAll().after(10 * time.Minute).cutRelease()
	decide := func() []MemberDecision {
		in := f.Input
		for _, s := range f.services {
			s.Ready = readiness.Rule{}.Judge(s.Live)
			in.Members = append(in.Members, s.Member)
		}
		return f.strategy.Decide(in).Members
	}

	// Only the write of staging succeeds, and the pass plans again from the same status.
	first := decide()
	require.Equal(t, f.History.Version("prod", 2).ID(), first[1].Target.Pinning.Release)
	staging.write(first[0].Target)
	require.Equal(t, "3", staging.pin())
	for range 2 {
		again := decide()
		assert.Equal(t, first[1].Target, again[1].Target)
		assert.Contains(t, again[0].Rollout.Finished, 2)
	}
}

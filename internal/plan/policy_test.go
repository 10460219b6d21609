package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestASetGetsMoreThanThePolicyOnlyWithTheOverride(t *testing.T) {
	policies := []Policy{Sync, CreateOnly, CreateUpdate, CreateDelete}
	for _, installed := range policies {
		assert.Equal(t, installed, installed.For(&argo.SetSpec{}, false))
		assert.Equal(t, installed, installed.For(&argo.SetSpec{}, true))
		for _, asked := range policies {
			spec := &argo.SetSpec{SyncPolicy: argo.SetSyncPolicy{ApplicationsSync: string(asked)}}
			got := installed.For(spec, false)
			assert.Equal(t, installed.CanUpdate() && asked.CanUpdate(), got.CanUpdate(), "updates of %s under %s", asked, installed)
			assert.Equal(t, installed.CanDelete() && asked.CanDelete(), got.CanDelete(), "deletions of %s under %s", asked, installed)
			assert.Equal(t, asked, installed.For(spec, true))
		}
	}
}

package publish

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestOwnersAreBoundedAndTheFailingOnesNamed(t *testing.T) {
	outcomes := make([]appsetstatus.Outcome, 1000)
	for i := range outcomes {
		outcomes[i] = appsetstatus.Outcome{Name: "app-" + strconv.Itoa(i), Owner: "team-" + strconv.Itoa(i)}
		outcomes[i].Pass(appsetstatus.Ready)
	}
	outcomes[0].Owner = ""
	outcomes[999].Record(appsetstatus.Ready, appsetstatus.Failed(appsetstatus.ReasonDegraded, ""))

	counts := countOwners(appsetstatus.Compute(appsetstatus.Input{Outcomes: outcomes}).Applications)
	assert.Len(t, counts, maxOwners+1)
	assert.Equal(t, 1, counts[ownerState{"team-999", "failed"}])
	assert.Equal(t, 999-maxOwners, counts[ownerState{otherOwners, "ready"}])
}

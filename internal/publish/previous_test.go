package publish

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestWhichStoredStatusIsInDoubt(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	managed := appsetstatus.Compute(appsetstatus.Input{Generation: 1, Outcomes: []appsetstatus.Outcome{{Name: "web"}}, Now: now})
	ArgoConditions{}.SetIn(&managed, now)
	observed, lagging := managed, managed
	observed.Comparison = &appsetstatus.Comparison{}
	lagging.HeldDeletions = &appsetstatus.HeldDeletions{Count: 1}
	conditionsOnly := appsetstatus.Status{Conditions: managed.Conditions}
	byArgo := conditionsOnly
	byArgo.SetCondition(argo.ConditionResourcesUpToDate, appsetstatus.Passed("ApplicationSetUpToDate", "in its own words"), now)

	for name, test := range map[string]struct {
		inSet              appsetstatus.Status
		inReport           *appsetstatus.Status
		observing, doubted bool
	}{
		"in the set":                       {inSet: managed},
		"in a report, after a CRD reset":   {inSet: conditionsOnly, inReport: &managed},
		"an observer's, for an observer":   {inSet: byArgo, inReport: &observed, observing: true},
		"none":                             {inSet: conditionsOnly, doubted: true},
		"in both":                          {inSet: managed, inReport: &managed, doubted: true},
		"an observer's, for a manager":     {inSet: conditionsOnly, inReport: &observed, doubted: true},
		"a manager's, for an observer":     {inSet: managed, observing: true, doubted: true},
		"a report that Argo CD came after": {inSet: byArgo, inReport: &managed, doubted: true},
		"entries that lack a hold":         {inSet: lagging, doubted: true},
	} {
		assert.Equal(t, test.doubted, recall(test.inSet, []report{{Status: test.inReport}}, test.observing).Doubted, name)
	}
}

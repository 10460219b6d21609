package publish

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestCountGates(t *testing.T) {
	paused := func(why string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Annotations: map[string]string{appsetstatus.AnnotationPaused: why}}
	}
	outcomes := []appsetstatus.Outcome{
		{Name: "held"}, {Name: "idle"}, {Name: "switched-off"},
		{Name: "waits", Rollout: &appsetstatus.Rollout{Approval: &appsetstatus.Approval{}}},
		{Name: "approved", Rollout: &appsetstatus.Rollout{Approval: &appsetstatus.Approval{At: new(metav1.Now())}}},
	}
	outcomes[0].Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonPaused, ""))
	update := Update{Status: appsetstatus.Compute(appsetstatus.Input{Outcomes: outcomes, Now: time.Now()}), Owned: NewOwned(0)}
	for _, version := range [][2]string{{"idle", "debugging"}, {"switched-off", "debugging"}, {"switched-off", "false"}} {
		app := &argo.Application{ObjectMeta: paused(version[1])}
		app.Name = version[0]
		update.Owned.Put(app)
	}
	pausedSet := &argo.ApplicationSet{ObjectMeta: paused("incident")}

	assert.Equal(t, gates{pausedApplications: 2, awaitingApproval: 1}, countGates(&argo.ApplicationSet{ObjectMeta: paused("false")}, &update.Status, update.Owned.paused))
	assert.Equal(t, gates{paused: true, pausedApplications: 1, awaitingApproval: 1}, countGates(pausedSet, &update.Status, update.Owned.paused))
	update.Status.Comparison = &appsetstatus.Comparison{}
	assert.Zero(t, countGates(pausedSet, &update.Status, update.Owned.paused), "an observer holds nothing")
}

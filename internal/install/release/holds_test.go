package release

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestWhatKeepsASetFromGoingBack(t *testing.T) {
	type edit = func(*setclient.Set)
	var (
		paused   = func(s *setclient.Set) { s.Annotations = map[string]string{appsetstatus.AnnotationPaused: "incident"} }
		holding  = func(s *setclient.Set) { s.Status.HeldDeletions = &appsetstatus.HeldDeletions{Count: 1} }
		observed = func(s *setclient.Set) { s.Status.Comparison = &appsetstatus.Comparison{} }
		gated    = func(s *setclient.Set) {
			s.Spec = json.RawMessage(`{"template": {"metadata": {"annotations": {"appsetstatus.io/approval": "required"}}}}`)
		}
	)
	const unapproved = "appsetstatus.io/approval: required, appsetstatus.io/automated-sync: held"
	for name, test := range map[string]struct {
		edits []edit
		// waiting is the reason of the entry, and annotations are those of its Application, which is OutOfSync.
		waiting     appsetstatus.Reason
		annotations string
		argoRuns    bool
		want        []hold
	}{
		"nothing":                         {},
		"held deletions and a pause":      {edits: []edit{holding, paused}, waiting: appsetstatus.ReasonPaused, want: []hold{heldDeletions, pausedSet}},
		"a pause in the template":         {waiting: appsetstatus.ReasonPaused, want: []hold{pausedApplication}},
		"a pause with nothing waiting":    {annotations: "appsetstatus.io/paused: debugging", want: []hold{pausedApplication}},
		"a pause that says no":            {annotations: `appsetstatus.io/paused: "No"`},
		"a move":                          {waiting: appsetstatus.ReasonWaitingForMove, want: []hold{unfinishedMove}},
		"a wave without approvals":        {waiting: appsetstatus.ReasonWaitingForWave},
		"an approval behind a wave":       {edits: []edit{gated}, waiting: appsetstatus.ReasonWaitingForWave, want: []hold{unapprovedRelease}},
		"an approval from a parameter":    {annotations: unapproved, waiting: appsetstatus.ReasonWaitingForWave, want: []hold{unapprovedRelease}},
		"drift of an approved release":    {edits: []edit{gated}, annotations: unapproved},
		"an edit that is not seen yet":    {edits: []edit{func(s *setclient.Set) { s.Generation++ }}, want: []hold{unknownHolds}},
		"lost entries":                    {edits: []edit{func(s *setclient.Set) { s.Status.Summary.Omitted = 1 }}, want: []hold{unknownHolds}},
		"observed, and nobody manages":    {edits: []edit{observed, holding}, want: []hold{heldDeletions}},
		"Argo CD's already":               {edits: []edit{observed, holding, paused}, argoRuns: true},
		"Argo CD's, but still not synced": {edits: []edit{observed}, annotations: unapproved, argoRuns: true, want: []hold{unapprovedRelease}},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := appsetstatus.Outcome{Name: "cart"}
			outcome.Record(appsetstatus.Ready, appsetstatus.Waiting(test.waiting, ""))
			set := &setclient.Set{
				ObjectMeta: metav1.ObjectMeta{Name: "shop", Generation: 1},
				Status:     appsetstatus.Compute(appsetstatus.Input{Generation: 1, Outcomes: []appsetstatus.Outcome{outcome}}),
			}
			for _, edit := range test.edits {
				edit(set)
			}
			app := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte(`
metadata: {name: cart, annotations: {`+test.annotations+`}, ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: shop, controller: true}]}
spec: {syncPolicy: {automated: {enabled: false}}}
status: {sync: {status: OutOfSync}}`), &app.Object))

			check := holdCheck{argoRuns: test.argoRuns, sets: map[client.ObjectKey]*setHolds{}}
			check.addSet(set)
			require.NoError(t, check.addApplication(t.Context(), app))
			assert.Equal(t, test.want, check.sets[client.ObjectKey{Name: "shop"}].holds)
		})
	}
}

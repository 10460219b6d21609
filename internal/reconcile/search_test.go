package reconcile

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
)

// emptyLists is a cache whose lists have no items.
type emptyLists struct{ client.Reader }

func (emptyLists) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func TestAStatusReportWakesASetThatLookedForClaims(t *testing.T) {
	pass, woken := newSettled(t).pass, []string{}
	r := New(Options{
		Cache: emptyLists{}, Pipeline: &pipeline.Pipeline{Generator: &generate.Generator{}}, Publishing: &publish.Options{},
		Enqueue: func(key client.ObjectKey) { woken = append(woken, key.Name) },
	})
	in := &plan.Input{Live: map[string]*argo.Application{"unwanted": ownedBy(pass.set, "unwanted")}}
	require.NoError(t, r.serve(pass.set).mode.(*manager).search.addTo(t.Context(), pass, in))

	shard := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{appsetstatus.LabelShard: "0"}}}
	r.ReportChanged(nil, shard)
	assert.Empty(t, woken)
	r.ReportChanged(nil, &metav1.PartialObjectMetadata{})
	assert.Equal(t, []string{"shop"}, woken)
}

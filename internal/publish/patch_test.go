package publish

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// A field that statusFields lacks would never be written.
func TestEveryStatusFieldIsCompared(t *testing.T) {
	compared := statusFields(&argo.SetStatus{})
	for _, field := range reflect.VisibleFields(reflect.TypeFor[argo.SetStatus]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			assert.Contains(t, compared, name)
		}
	}
}

func TestAPatchNamesOnlyWhatChangedOrWent(t *testing.T) {
	stored := argo.SetStatus{ResourcesCount: 2}
	stored.Warnings = []string{"old"}
	stored.HeldDeletions = &appsetstatus.HeldDeletions{Count: 2, Message: "too many", Digest: "abc"}
	wanted := argo.SetStatus{ResourcesCount: 2, Resources: []argo.Resource{}}
	wanted.HeldDeletions = &appsetstatus.HeldDeletions{Count: 2, Message: "a failure"}

	changes, err := changedFields(stored, wanted)
	require.NoError(t, err)
	patch, err := json.Marshal(changes)
	require.NoError(t, err)
	assert.JSONEq(t, `{"warnings": null, "heldDeletions": {"message": "a failure", "digest": null}}`, string(patch))
}

func TestAnEmptyReportOnClustersIsWritten(t *testing.T) {
	var wanted argo.SetStatus
	wanted.Clusters = &appsetstatus.Clusters{}
	changes, err := changedFields(argo.SetStatus{}, wanted)
	require.NoError(t, err)
	assert.Equal(t, map[string]json.RawMessage{"clusters": []byte("{}")}, changes)
	changes, err = changedFields(wanted, wanted)
	require.NoError(t, err)
	assert.Empty(t, changes)
}

func TestAWatchThatShowsTheOldSchemaIsNotBelieved(t *testing.T) {
	version := func(resourceVersion string, observedGeneration int64) *argo.ApplicationSet {
		set := &argo.ApplicationSet{}
		set.ResourceVersion, set.Status.ObservedGeneration = resourceVersion, observedGeneration
		return set
	}
	publisher, pruned := New(nil), version("7", 0)
	publisher.remember(pruned, pruned.ObjectMeta)

	assert.False(t, holdsOurFields(publisher.Begin(version("6", 1))), "the cache is behind")
	assert.False(t, holdsOurFields(publisher.Begin(version("7", -1))), "the old schema's default")
	publisher.NoticeRelist()
	assert.True(t, holdsOurFields(publisher.Begin(version("7", -1))), "the CRD was extended again")
}

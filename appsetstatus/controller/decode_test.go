package controller

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

func TestAnExpiredWatchIsToldApartFromAnApplication(t *testing.T) {
	decoder := newEventDecoder(io.NopCloser(strings.NewReader(
		`{"type":"ADDED","object":{"metadata":{"name":"cart"},"spec":{"project":"` + strings.Repeat("x", 100_000) + `"}}}` + "\n" +
			`{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}` + "\n" +
			`{"type":"DELETED","object":{"metadata":{"name":"cut sh`)))

	kind, object, err := decoder.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Added, kind)
	assert.Equal(t, "cart", object.(*argo.Application).Name)

	kind, object, err = decoder.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Error, kind)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(object)))

	_, _, err = decoder.Decode()
	assert.ErrorIs(t, err, io.EOF)
}

func TestAListThatIsCutShortIsNeverTakenAsFewerApplications(t *testing.T) {
	const whole = `{"apiVersion":"v","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}],"metadata":{"resourceVersion":"7"}}`
	list, err := decodeList(strings.NewReader(whole))
	require.NoError(t, err)
	assert.Len(t, list.Items, 2)
	assert.Equal(t, "7", list.ResourceVersion)

	for end := range len(whole) {
		_, err := decodeList(strings.NewReader(whole[:end]))
		assert.Error(t, err, whole[:end])
	}
}

// The replies to writes are decoded by client-go, and are compared with what the watch delivers.
func TestAnApplicationDecodesAsWithTheStandardLibrary(t *testing.T) {
	const encoded = `{"apiVersion":"argoproj.io/v1alpha1","kind":"Application",
		"metadata":{"name":"cart","uid":"1","resourceVersion":"7","generation":3,"creationTimestamp":null,
			"deletionTimestamp":"2026-01-01T00:00:00Z","labels":{"tier":"a"},"annotations":{"note":"\u003c\ud83d\ude00\ud83d` + "\xff" + `"},
			"finalizers":["f"],"ownerReferences":[{"kind":"ApplicationSet","name":"shop","controller":true}]},
		"spec":{"project":"\u003cdefault\u003e","future":{"big":12345678901234567890}},"operation":{"sync":{}},
		"status":{"health":{"status":"Healthy"},"reconciledAt":"2026-01-01T00:00:00Z","history":[{"id":1}],"sourceHydrator":{},
			"conditions":[{"type":"ComparisonError","message":"no path"}],"resources":[{"requiresPruning":true}],
			"sync":{"status":"Synced","revisions":["a"],"comparedTo":{"source":{"path":"x"}}},
			"operationState":{"phase":"Failed","finishedAt":null,"operation":{"sync":{"dryRun":true}},"syncResult":{"sources":null}}}}`
	var want argo.Application
	require.NoError(t, json.Unmarshal([]byte(encoded), &want))
	require.True(t, want.Status.Resources.AllPruned)

	list, err := decodeList(strings.NewReader(`{"items":[` + encoded + `]}`))
	require.NoError(t, err)
	assert.Equal(t, []argo.Application{want}, list.Items)
}

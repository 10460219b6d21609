package controller

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestAnExpiredWatchIsToldApartFromAnApplication(t *testing.T) {
	decoder := newEventDecoder(io.NopCloser(strings.NewReader(
		`{"type":"ADDED","object":{"metadata":{"name":"cart"},"spec":{"project":"`+strings.Repeat("x", 100_000)+`"}}}`+"\n"+
			`{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`+"\n"+
			`{"type":"DELETED","object":{"metadata":{"name":"cut sh`)), decodeApplication)

	kind, object, err := decoder.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Added, kind)
	first := object.(*argo.Application)

	kind, object, err = decoder.Decode()
	require.NoError(t, err)
	assert.Equal(t, watch.Error, kind)
	assert.True(t, apierrors.IsResourceExpired(apierrors.FromObject(object)))

	_, _, err = decoder.Decode()
	assert.ErrorIs(t, err, io.EOF)
	assert.Equal(t, "cart", first.Name)
	assert.JSONEq(t, `{"project":"`+strings.Repeat("x", 100_000)+`"}`, string(first.Spec), "later events use the same buffer")
}

func TestAListThatIsCutShortIsNeverTakenAsFewerApplications(t *testing.T) {
	const whole = `{"apiVersion":"v","items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}],"metadata":{"resourceVersion":"7"}}`
	list, err := decodeList(strings.NewReader(whole), decodeApplication)
	require.NoError(t, err)
	assert.Len(t, list.Items, 2)
	assert.Equal(t, "7", list.ResourceVersion)

	for end := range len(whole) {
		_, err := decodeList(strings.NewReader(whole[:end]), decodeApplication)
		assert.Error(t, err, whole[:end])
	}
}

// An Application that is read after a conflict is decoded by client-go, and is compared with what the watch delivers.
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

	list, err := decodeList(strings.NewReader(`{"items":[`+encoded+`]}`), decodeApplication)
	require.NoError(t, err)
	assert.Equal(t, []runtime.Object{&want}, list.Items)
}

func TestAnObjectThatCannotBeReadKeepsItsPlaceAndItsMetadata(t *testing.T) {
	deep := strings.Repeat("[", 9998) + strings.Repeat("]", 9998)
	for encoded, want := range map[string]string{
		`{"metadata":{"name":"b"},"status":{"reconciledAt":"2026-01-01t00:00:00z"}}`: "status.reconciledAt: parsing time",
		`{"metadata":{"name":"b"},"status":{"conditions":[{"type":5}]}}`:             "status.conditions.0.type: it has the wrong type",
		`{"metadata":{"name":"b"},"spec":{"values":` + deep + `}}`:                   "",
	} {
		list, err := decodeList(strings.NewReader(`{"items":[{"metadata":{"name":"a"}},`+encoded+`,{"metadata":{"name":"c"}}]}`), decodeApplication)
		require.NoError(t, err)
		require.Len(t, list.Items, 3)
		for _, event := range []string{`{"type":"MODIFIED","object":` + encoded + "}\n", `{"object":` + encoded + `,"type":"MODIFIED"}` + "\n"} {
			kind, watched, err := newEventDecoder(io.NopCloser(strings.NewReader(event)), decodeApplication).Decode()
			require.NoError(t, err)
			assert.Equal(t, watch.Modified, kind)
			assert.Equal(t, list.Items[1], watched)
		}
		app := list.Items[1].(*argo.Application)
		assert.Equal(t, "b", app.Name)
		assert.Contains(t, app.Unreadable, want)
		assert.Equal(t, want == "", app.Unreadable == "")
	}
}

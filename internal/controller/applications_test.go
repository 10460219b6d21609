package controller

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/synchook"
)

func setNamed(name string) *argo.ApplicationSet {
	return &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name}}
}

func applicationOf(set, name string, version int) *argo.Application {
	app := &argo.Application{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, ResourceVersion: strconv.Itoa(version)}, Spec: []byte("{}")}
	if set != "" {
		app.OwnerReferences = []metav1.OwnerReference{setNamed(set).OwnerReference()}
	}
	return app
}

type heard []string

func (h *heard) ApplicationsListed()                        { *h = append(*h, "listed") }
func (h *heard) Wanted(*argo.Application) *argo.Application { return nil }

func (h *heard) ApplicationChanged(before, after *argo.Application) {
	describe := func(app *argo.Application) string {
		if app == nil {
			return ""
		}
		return argo.OwnerName(app) + "/" + app.Name + "@" + app.ResourceVersion
	}
	*h = append(*h, describe(before)+">"+describe(after))
}

func listenTo(c *applicationCache) *heard {
	events := &heard{}
	c.handler.Store(new(applicationHandler(events)))
	return events
}

func TestANewListingTellsOnlyOfWhatChanged(t *testing.T) {
	c := newApplicationCache(argoResource{}, shardFilter{}, synchook.NewChecker(nil, clock.RealClock{}))
	require.NoError(t, c.Replace([]any{applicationOf("shop", "same", 1), applicationOf("shop", "moved", 2), applicationOf("shop", "gone", 3)}, "4"))
	events, same := listenTo(c), c.Get("argocd", "same")

	require.NoError(t, c.Replace([]any{applicationOf("shop", "same", 1), applicationOf("other", "moved", 5)}, "6"))

	assert.ElementsMatch(t, heard{"listed", "shop/moved@2>other/moved@5", "shop/gone@3>"}, *events)
	assert.Equal(t, "listed", (*events)[0])
	require.Len(t, c.OwnedBy(setNamed("shop")), 1)
	assert.Same(t, same, c.OwnedBy(setNamed("shop"))[0])
	assert.EqualValues(t, 6, c.Version())
}

// shardCache serves the set "ours". Its API server answers from get.
func shardCache(t *testing.T, get func(name string) (*argo.Application, int)) *applicationCache {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		app, code := get(path.Base(r.URL.Path))
		w.WriteHeader(code)
		assert.NoError(t, json.NewEncoder(w).Encode(app))
	}))
	t.Cleanup(server.Close)
	api, err := newArgoClient(&rest.Config{Host: server.URL}, server.Client(), runtime.NewScheme())
	require.NoError(t, err)
	aside := emptyShardFilter()
	aside.needed[client.ObjectKeyFromObject(setNamed("ours"))] = true
	return newApplicationCache(argoResource{api: api, name: argo.ApplicationResource.Resource, decode: decodeApplication}, aside, synchook.NewChecker(nil, clock.RealClock{}))
}

func TestAShardKeepsOnlyTheNamesAndOwnersOfOthers(t *testing.T) {
	c := shardCache(t, nil)
	events := listenTo(c)
	for _, app := range []*argo.Application{
		applicationOf("ours", "a", 1), applicationOf("", "loose", 2), applicationOf("theirs", "b", 3), applicationOf("theirs", "b", 4), applicationOf("", "b", 5),
		applicationOf("theirs", "c", 6),
	} {
		require.NoError(t, c.Update(app))
	}
	assert.Equal(t, heard{">ours/a@1", ">/loose@2", ">theirs/b@", "theirs/b@>/b@5", ">theirs/c@"}, *events)
	assert.Nil(t, c.Get("argocd", "c").Spec)
	assert.NotNil(t, c.Get("argocd", "loose").Spec, "it may be adopted")
}

func TestLoadingASetBringsItsApplicationsWhole(t *testing.T) {
	var c *applicationCache
	down := true
	c = shardCache(t, func(name string) (*argo.Application, int) {
		switch {
		case down:
			return nil, http.StatusForbidden
		case name == "gone":
			return nil, http.StatusNotFound
		case name == "overtaken":
			assert.NoError(t, c.Update(applicationOf("theirs", name, 9)))
		}
		return applicationOf("theirs", name, 5), http.StatusOK
	})
	var listed []any
	for _, name := range []string{"plain", "gone", "overtaken"} {
		encoded, err := json.Marshal(applicationOf("theirs", name, 1))
		require.NoError(t, err)
		object, err := c.decodeListed(encoded)
		require.NoError(t, err)
		listed = append(listed, object)
	}
	require.NoError(t, c.Replace(listed, "2"))
	theirs := client.ObjectKeyFromObject(setNamed("theirs"))

	require.ErrorContains(t, c.Load(t.Context(), theirs, theirs), "the set theirs")
	down = false
	require.NoError(t, c.Load(t.Context(), theirs, theirs))

	want := []*argo.Application{applicationOf("theirs", "plain", 5), applicationOf("theirs", "overtaken", 9)}
	assert.ElementsMatch(t, want, c.OwnedBy(setNamed("theirs")))
	assert.Nil(t, c.Get("argocd", "gone"))
	require.ErrorIs(t, c.Replace(listed, "2"), errNeededMeanwhile, "a listing from before must not set them aside again")
	assert.ElementsMatch(t, want, c.OwnedBy(setNamed("theirs")))
}

func TestASetsApplicationsAreFreedOnceNobodyLooksAtThem(t *testing.T) {
	c := shardCache(t, func(name string) (*argo.Application, int) { return applicationOf("ours", name, 1), http.StatusOK })
	ours, dependent := client.ObjectKeyFromObject(setNamed("ours")), client.ObjectKeyFromObject(setNamed("dependent"))
	require.NoError(t, c.Update(applicationOf("ours", "a", 1)))
	require.NoError(t, c.Load(t.Context(), ours, ours))
	require.NoError(t, c.Load(t.Context(), ours, dependent))
	events := listenTo(c)

	c.Unload(ours)
	assert.NotNil(t, c.Get("argocd", "a").Spec, "the dependent set still looks at it")
	c.Unload(dependent)
	assert.Nil(t, c.Get("argocd", "a").Spec)
	assert.Equal(t, "ours", argo.OwnerName(c.Get("argocd", "a")))
	assert.Empty(t, *events)

	require.NoError(t, c.Load(t.Context(), ours, ours))
	assert.Equal(t, []*argo.Application{applicationOf("ours", "a", 1)}, c.OwnedBy(setNamed("ours")))
}

package depend

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// current returns a set whose status is of its spec.
func current(name, dependsOn string) *argo.ApplicationSet {
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{
		Name: name, Generation: 1, Annotations: map[string]string{appsetstatus.AnnotationDependsOn: dependsOn},
	}}
	set.Status.Status = appsetstatus.Status{ObservedGeneration: 1, Controller: &appsetstatus.Controller{}, Clusters: &appsetstatus.Clusters{Seen: "7"}}
	return set
}

func TestParse(t *testing.T) {
	got, err := Parse(" crds,hub/*\r\n  mesh, ")
	require.NoError(t, err)
	assert.Equal(t, []Dependency{{Set: "crds"}, {Set: "hub", Everywhere: true}, {Set: "mesh"}}, got)
	for _, item := range []string{"Crds", "hub/web", "*", "[crds]"} {
		_, err := Parse("crds, " + item)
		assert.EqualError(t, err, fmt.Sprintf("%q is not SET or SET/*", item))
	}
}

func FuzzParse(f *testing.F) {
	f.Add("crds, hub/*")
	f.Fuzz(func(t *testing.T, text string) {
		dependencies, _ := Parse(text)
		var items []string
		for _, d := range dependencies {
			items = append(items, d.Set+map[bool]string{true: "/*"}[d.Everywhere])
		}
		again, err := Parse(strings.Join(items, ","))
		require.NoError(t, err)
		require.Equal(t, dependencies, again)
	})
}

func TestCheckCycle(t *testing.T) {
	sets := map[string]*argo.ApplicationSet{
		"a": current("a", "missing, b/*"), "b": current("b", "c"), "c": current("c", "a"), "outside": current("outside", "a"), "self": current("self", "self"),
	}
	check := func(name string) error {
		return CheckCycle(sets[name], func(name string) *argo.ApplicationSet { return sets[name] })
	}
	assert.EqualError(t, check("a"), "the sets wait for each other: a needs b needs c needs a")
	assert.EqualError(t, check("self"), "the sets wait for each other: self needs self")
	assert.NoError(t, check("outside"))
}

func TestClosure(t *testing.T) {
	sets := map[string]*argo.ApplicationSet{
		"mesh": current("mesh", "crds"), "crds": current("crds", "hub/*"), "hub": current("hub", "missing"), "a": current("a", "b"), "b": current("b", "a"),
	}
	for direct, want := range map[string]string{
		"hub": "hub, missing", "mesh": "mesh, crds, hub/*, missing/*", "mesh/*": "mesh/*, crds/*, hub/*, missing/*", "a": "a, b",
	} {
		given, _ := Parse(direct)
		all, _ := Parse(want)
		assert.Equal(t, all, Closure(given, func(name string) *argo.ApplicationSet { return sets[name] }), direct)
	}
}

func TestAwaited(t *testing.T) {
	oslo := argo.Target{Server: "https://oslo", Name: "oslo", Version: 7}
	unreadyOn := func(server string, annotations ...string) func(*Upstream) {
		app := &argo.Application{Spec: fmt.Appendf(nil, `{"destination":{"server":%q}}`, server)}
		app.Name = "sick"
		for _, key := range annotations {
			metav1.SetMetaDataAnnotation(&app.ObjectMeta, key, "why")
		}
		return func(u *Upstream) { u.Add(Decode(app), nil, false, time.Time{}) }
	}
	everywhere := func(u *Upstream) { u.Everywhere = true }
	type changes = []func(*Upstream)
	for name, test := range map[string]struct {
		changes changes
		want    string
	}{
		"nothing there": {nil, ""},
		"a missing set": {changes{func(u *Upstream) { u.Object = nil }}, "waits for the set crds, which does not exist"},
		"a stale set":   {changes{func(u *Upstream) { u.Object.Generation++ }}, "waits for the set crds, which has no status for its present spec"},
		"an unseen cluster": {changes{func(u *Upstream) { u.Object.Status.Clusters.Seen = "6" }},
			"waits for the set crds, which has not seen the cluster oslo as it is now"},
		"another commit": {changes{func(u *Upstream) {
			u.Sources = []appsetstatus.Source{{URL: "git", Commit: "2"}}
			u.Object.Status.Sources = []appsetstatus.Source{{URL: "git", Commit: "1"}}
		}}, "waits for the set crds, which has read another commit of git"},
		"one that is still to be created": {changes{func(u *Upstream) {
			u.Object.Status.Clusters.Waiting = []appsetstatus.Cluster{{Server: oslo.Server, WaitsFor: "oslo-crds"}}
			*u = *NewUpstream(u.Dependency, u.Object, Own{})
		}}, "waits for oslo-crds of the set crds"},
		"a failure without a cluster":       {changes{func(u *Upstream) { u.Object.Status.Clusters.Unplaced = "row" }}, "waits for row of the set crds"},
		"unready, whatever the status says": {changes{unreadyOn(oslo.Server)}, "waits for sick of the set crds"},
		"unready elsewhere":                 {changes{unreadyOn("https://paris")}, ""},
		"unless all go first":               {changes{unreadyOn("https://paris"), everywhere}, "waits for sick of the set crds"},
		"but for the excused":               {changes{unreadyOn("https://paris", appsetstatus.AnnotationExcused), everywhere}, ""},
		"which hold their own cluster":      {changes{unreadyOn(oslo.Server, appsetstatus.AnnotationExcused), everywhere}, "waits for sick of the set crds"},
	} {
		t.Run(name, func(t *testing.T) {
			u := NewUpstream(Dependency{Set: "crds"}, current("crds", ""), Own{})
			for _, change := range test.changes {
				change(u)
			}
			assert.Equal(t, test.want, Upstreams{u}.Awaited(oslo, &release.Release{}, &release.Version{}))
		})
	}
}

func TestAClusterThatHasJustVanishedCountsAsUnseen(t *testing.T) {
	u := &Upstream{Dependency: Dependency{Set: "crds"}, Object: current("crds", "")}
	gone := new(argo.Destinations).Resolve(argo.Destination{Server: "https://oslo"})
	assert.Contains(t, Upstreams{u}.Awaited(gone, &release.Release{}, &release.Version{}), "has not seen the cluster")
}

func TestReportHoldsAllClustersPastItsLimit(t *testing.T) {
	var report Report
	for i := range maxWaiting {
		report.Unfinished(fmt.Sprint("app", i), fmt.Sprint("https://", i), false, 0)
	}
	require.Len(t, report.Clusters(false, nil).Waiting, maxWaiting)
	report.Unfinished("last", "https://last", false, 0)
	assert.Equal(t, &appsetstatus.Clusters{Unplaced: "app0", Seen: "12"}, report.Clusters(true, map[string]string{"a": "9", "b": "12"}))
}

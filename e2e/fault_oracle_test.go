package e2e

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// faultOracle holds what the watches saw against what the run did. It orders the two by resource version, which the
// one etcd counts up across all kinds.
type faultOracle struct {
	world              *world
	applications, sets *watchHistory
	// checkedApplications and checkedSets count the versions that were judged, and ready those of a ready set.
	checkedApplications, checkedSets, ready int

	commits []faultCommit
	// oldestCommit has, for each generation, the index of the commit that was the last when it began.
	oldestCommit map[int64]int
	// healthyAt has the version at which an Application turned healthy for a path.
	healthyAt map[[2]string]uint64
	uids      map[string]types.UID
}

type faultCommit struct {
	sha   string
	names []string
}

func newFaultOracle(w *world) *faultOracle {
	return &faultOracle{
		world: w, applications: w.recordHistory(kindApplication), sets: w.recordHistory(kindSet),
		oldestCommit: map[int64]int{}, healthyAt: map[[2]string]uint64{}, uids: map[string]types.UID{},
	}
}

func (o *faultOracle) version(object *unstructured.Unstructured) uint64 {
	version, err := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	require.NoError(o.world.t, err)
	return version
}

func (o *faultOracle) pushed(sha string, names []string) {
	o.commits = append(o.commits, faultCommit{sha, names})
}

func (o *faultOracle) edited(generation int64) { o.oldestCommit[generation] = len(o.commits) - 1 }

func (o *faultOracle) turnedHealthy(app *unstructured.Unstructured) {
	o.healthyAt[[2]string{app.GetName(), stringAt(app, "spec.source.path")}] = o.version(app)
}

// check judges the versions that have arrived since the last time, and returns how often the set has read Ready.
func (o *faultOracle) check(t *testing.T) int {
	t.Helper()
	for _, app := range o.applications.all()[o.checkedApplications:] {
		o.checkedApplications++
		o.checkApplication(t, app)
	}
	for _, version := range o.sets.all()[o.checkedSets:] {
		o.checkedSets++
		data, err := version.MarshalJSON()
		require.NoError(t, err)
		var set setclient.Set
		require.NoError(t, json.Unmarshal(data, &set))
		assertStatusInvariants(t, &set)
		if phase, _ := set.Verdict(); phase == setclient.Ready {
			o.ready++
			o.checkReady(t, &set, o.version(version.Unstructured))
		}
	}
	return o.ready
}

func (o *faultOracle) checkApplication(t *testing.T, app watchedChange) {
	name := app.GetName()
	if o.uids[name] == "" {
		o.uids[name] = app.GetUID()
	}
	require.Equal(t, o.uids[name], app.GetUID(), "%s was created again", name)
	if app.event == watch.Deleted || app.GetDeletionTimestamp() != nil {
		require.NotContains(t, o.commits[len(o.commits)-1].names, name, "a wanted Application was deleted")
	}
}

func (o *faultOracle) checkReady(t *testing.T, set *setclient.Set, version uint64) {
	require.Len(t, set.Status.Sources, 1)
	read := slices.IndexFunc(o.commits, func(commit faultCommit) bool { return commit.sha == set.Status.Sources[0].Commit })
	require.GreaterOrEqual(t, read, o.oldestCommit[set.Generation], "generation %d read Ready on a commit from before it", set.Generation)
	for _, name := range o.commits[read].names {
		healthyAt, ever := o.healthyAt[[2]string{name, faultPath(set.Generation)}]
		require.True(t, ever && healthyAt < version, "generation %d read Ready before %s was", set.Generation, name)
	}
}

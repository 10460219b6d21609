package depend

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

const shop = "https://git.example.com/shop.git"

var (
	now     = time.Unix(1_800_000_000, 0)
	cluster = argo.Target{Server: "https://oslo", Version: 7}
)

func headsAt(commit string) []appsetstatus.Head {
	return []appsetstatus.Head{{URL: shop, Follows: "main", Ref: "refs/heads/main", Default: true, Revision: commit}}
}

// ownReleases are at the commits c1 to c3, a minute apart, and the branch has gone on to c4.
func ownReleases() Own {
	own := Own{Heads: headsAt("c4")}
	for n := 1; n <= 3; n++ {
		commit := fmt.Sprint("c", n)
		pins := argo.Pins{{Reference: argo.Reference{RepoURL: shop, TargetRevision: "main"}, Revision: commit}}
		draft := release.Draft{Contents: map[string]release.Content{"web": {Pins: pins}}, Heads: headsAt(commit)}
		own.History = append(own.History, own.History.Next(draft, now.Add(time.Duration(n)*time.Minute)))
	}
	return own
}

func syncedAt(url, follows, commit string) *argo.Application {
	target := fmt.Sprintf(`"destination":{"server":%q},"source":{"repoURL":%q,"targetRevision":%q}`, cluster.Server, url, follows)
	app := &argo.Application{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: []byte(`{` + target + `,"syncPolicy":{"automated":{}}}`)}
	app.Status.Sync = argo.SyncStatus{Status: "Synced", Revision: commit, ComparedTo: []byte(`{` + target + `}`)}
	app.Status.ReconciledAt = new(metav1.NewTime(now))
	return app
}

// awaitedForSecond returns what release 2 waits for, if the other set's rule calls its Application ready.
func awaitedForSecond(set *argo.ApplicationSet, app *argo.Application) (string, Upstreams) {
	own := ownReleases()
	all := Upstreams{NewUpstream(Dependency{Set: "base"}, set, own)}
	all[0].Add(Decode(app), nil, true, now)
	return all.Awaited(cluster, own.History[1], own.History[1].Versions["web"]), all
}

func TestADependencyMustHaveReachedTheCommit(t *testing.T) {
	const behind, unready = "waits for db of the set base to reach the same commit", "waits for db of the set base"
	due, soaking := syncedAt(shop, "main", "c2"), syncedAt(shop, "main", "c2")
	due.Status.Sync.Status = "OutOfSync"
	soaking.Annotations, soaking.Status.Health.LastTransitionTime = map[string]string{appsetstatus.AnnotationSoak: "1m"}, now.Format(time.RFC3339)
	for name, test := range map[string]struct {
		app    *argo.Application
		want   string
		unseen []string
	}{
		"the same commit":         {syncedAt(shop, "main", "c2"), "", nil},
		"an earlier one":          {syncedAt(shop, "main", "c1"), behind, nil},
		"HEAD is main":            {syncedAt(shop, "HEAD", "c1"), behind, nil},
		"in another spelling":     {syncedAt("https://git.example.com/Shop", "refs/heads/main", "c1"), behind, nil},
		"a later one":             {syncedAt(shop, "HEAD", "c3"), "", nil},
		"one without a release":   {syncedAt(shop, "main", "c4"), "", nil},
		"one that was never seen": {syncedAt(shop, "main", "c9"), behind, []string{"c9"}},
		"another branch":          {syncedAt(shop, "stable", "c1"), "", nil},
		"a sync that is due":      {due, unready, nil},
		"a soak":                  {soaking, unready, nil},
	} {
		awaited, all := awaitedForSecond(current("base", ""), test.app)
		assert.Equal(t, test.want, awaited, name)
		assert.Equal(t, test.unseen, all.Unseen(), name)
	}
}

func TestADependencyThatIsBusyWithALaterReleaseHoldsNoEarlierOne(t *testing.T) {
	for name, test := range map[string]struct {
		commit string
		made   time.Duration
		want   string
	}{
		"it has finished the commit":    {"c2", 3 * time.Minute, ""},
		"in a release that came before": {"c2", time.Minute, "waits for db of the set base"},
		"it has finished an older one":  {"c1", 3 * time.Minute, "waits for db of the set base to reach the same commit"},
	} {
		set, app := current("base", ""), syncedAt(shop, "main", "c3")
		app.Annotations = map[string]string{appsetstatus.AnnotationRelease: "6-abc"}
		set.Status.Releases = []appsetstatus.Release{{Number: 5, CreatedAt: metav1.NewTime(now.Add(test.made)), Heads: headsAt(test.commit)}}
		set.Status.Clusters.Waiting = []appsetstatus.Cluster{{Server: cluster.Server, WaitsFor: "db", Finished: 5}}
		awaited, _ := awaitedForSecond(set, app)
		assert.Equal(t, test.want, awaited, name)
	}
}

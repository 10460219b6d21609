package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

var longMonorepo = flag.Bool("long-monorepo", false, "give the monorepo ten services, a soak of 60s, and a commit every 20s for ten minutes")

const (
	demoInLanes       = `metadata: {annotations: {appsetstatus.io/lanes: "label:team"}}`
	demoGeneratePaths = `spec: {template: {metadata: {annotations: {argocd.argoproj.io/manifest-generate-paths: "."}}}}`
)

// monorepo has a lane for each service, in which staging soaks and production needs an approval.
type monorepo struct {
	*world
	soak, commitEvery, commitFor time.Duration
	// Commits change the busy services in turn, and never the idle ones.
	busy, idle []string
	// versions has the last commit that changed each service, counted from 0.
	versions map[string]int
	commits  int
	// asked has the services that were asked for an approval, and approved the IDs that got one.
	asked, approved map[string]bool

	applications, configMaps *watchHistory
}

func TestAMonorepoReachesProductionWhileCommitsGoOn(t *testing.T) {
	t.Parallel()
	for name, paths := range map[string]bool{"with manifest-generate-paths": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			m := newMonorepo(newWorld(t))
			controller := m.startController()
			m.install(paths)
			installed := len(controller.writes())

			m.commitUntilEachBusyServiceIsOut()
			m.waitForLastVersions()
			assert.Equal(t, m.busy, slices.Sorted(maps.Keys(m.asked)), "who was asked for an approval")
			for _, service := range m.busy {
				m.assertSoaked(service)
			}
			if !paths {
				return
			}
			assert.NotRegexp(t, "/applications/("+strings.Join(m.idle, "|")+")-", fmt.Sprint(controller.writes()[installed:]))
			before := countWritesTo(controller, "/applications/")
			head := m.push()
			m.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
				assert.Contains(t, fmt.Sprint(set.Status.Heads), head[:7])
			})
			m.waitForRest()
			assert.Equal(t, before, countWritesTo(controller, "/applications/"), "a commit to the README wrote an Application")
		})
	}
}

func TestTheGuideToAMonorepoLetsOutOneService(t *testing.T) {
	w := newWorld(t)
	guide, err := os.ReadFile(monorepoGuide)
	require.NoError(t, err)
	files := map[string]string{}
	for _, name := range []string{"cart/staging", "cart/production", "till/staging", "till/production"} {
		files["services/"+name+"/map.yaml"] = releaseMap(strings.ReplaceAll(name, "/", "-"), "1")
	}
	w.commit("services", files)
	w.startArgoCD()
	w.startController()
	w.apply(strings.NewReplacer("https://git.example.com", "$GIT", "30m", "1s",
		`{name: "{{.env}}", namespace: "{{.path.basename}}"}`, "{name: in-cluster, namespace: $NAMESPACE}",
	).Replace(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(guide))[1]))
	reasons := demoReasons{"cart-staging": "Ready", "till-staging": "Ready", "cart-production": "WaitingForApproval", "till-production": "WaitingForApproval"}
	w.waitForReasons("services", reasons)

	assert.Contains(t, w.succeed("get", "services"), "cart +1 more")
	w.succeed("approve", "services", "cart-production", "--yes")
	reasons["cart-production"] = "Ready"
	w.waitForReasons("services", reasons)
}

func newMonorepo(w *world) *monorepo {
	m := &monorepo{
		world: w, soak: 5 * time.Second, commitEvery: 3 * time.Second, commitFor: 12 * time.Second,
		versions: map[string]int{}, asked: map[string]bool{}, approved: map[string]bool{},
		applications: w.recordHistory(kindApplication), configMaps: w.recordHistory(kindConfigMap),
	}
	services, busy := 3, 2
	if *longMonorepo {
		services, busy, m.soak, m.commitEvery, m.commitFor = 10, 5, time.Minute, 20*time.Second, 10*time.Minute
	}
	for i := range services {
		m.versions[fmt.Sprint("service", i)] = 0
	}
	names := slices.Sorted(maps.Keys(m.versions))
	m.busy, m.idle = names[:busy], names[busy:]
	w.startArgoCD()
	return m
}

func (m *monorepo) install(paths bool) {
	var rows []string
	for _, service := range slices.Concat(m.busy, m.idle) {
		rows = append(rows, laneStage(service, "staging", 0, m.soak.String(), ""), laneStage(service, "production", 1, "", "required"))
	}
	changes := []string{demoInWaves, demoInLanes, demoSelfHealing}
	if paths {
		changes = append(changes, demoGeneratePaths)
	}
	m.applyDemo(demoList(rows...), changes...)
	m.push()
	m.waitForLastVersions()
	clear(m.asked)
}

func laneStage(lane, stage string, wave int, soak, approval string) string {
	return strings.Replace(demoStage(lane+"-"+stage, wave, soak, approval), "team: web", "team: "+lane, 1)
}

// push commits the versions and a new README, and refreshes the set as a webhook would.
func (m *monorepo) push() string {
	files := map[string]string{"README": strconv.Itoa(m.commits)}
	for service, version := range m.versions {
		for _, name := range []string{service + "-staging", service + "-production"} {
			files["v1/"+name+"/map.yaml"] = releaseMap(name, strconv.Itoa(version))
		}
	}
	m.commits++
	commit := m.commit("apps", files)
	m.refreshSet(demo)
	return commit
}

func releaseMap(name, release string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {release: %q}\n", name, release)
}

// approveUntil approves whatever is asked, until check passes.
func (m *monorepo) approveUntil(limit time.Duration, check func(t assert.TestingT, set *setclient.Set)) {
	m.t.Helper()
	m.eventuallyWithin(limit+4*m.soak+2*patience, m.commitEvery/10, func(t assert.TestingT) {
		set := m.set(demo)
		for _, entry := range set.AwaitingApproval() {
			if id := entry.Rollout.Approval.Release; !m.approved[id] {
				m.asked[entry.Rollout.Lane], m.approved[id] = true, true
				_, err := m.sets.Send(m.ctx(), set, setclient.ApprovalRequest([]appsetstatus.Entry{entry}), 0)
				require.NoError(m.t, err)
			}
		}
		check(t, set)
	})
}

// commitUntilEachBusyServiceIsOut changes the first service in every other commit, which is sooner than its soak ends.
func (m *monorepo) commitUntilEachBusyServiceIsOut() {
	next, end := time.Now(), time.Now().Add(m.commitFor)
	m.approveUntil(m.commitFor, func(t assert.TestingT, _ *setclient.Set) {
		if time.Now().After(next) {
			if turn := m.commits / 2 % len(m.busy); m.commits%2 == 0 {
				m.versions[m.busy[0]] = m.commits
			} else if turn > 0 { // Otherwise only the README changes.
				m.versions[m.busy[turn]] = m.commits
			}
			m.push()
			next = next.Add(m.commitEvery)
		}
		if assert.True(t, time.Now().After(end), "the commits go on") {
			for _, service := range m.busy {
				assert.NotEqual(t, "0", m.deployedRelease(service+"-production"), "%s never reached production", service)
			}
		}
	})
}

func (m *monorepo) waitForLastVersions() {
	m.t.Helper()
	m.approveUntil(0, func(t assert.TestingT, set *setclient.Set) {
		if phase, why := set.Verdict(); assert.Equal(t, setclient.Ready, phase, why) {
			for service, version := range m.versions {
				assert.Equal(t, strconv.Itoa(version), m.deployedRelease(service+"-production"), service)
			}
		}
	})
}

// deployment is a release of a ConfigMap, from the time that the API server gave its write.
type deployment struct {
	release string
	at      time.Time
}

func (m *monorepo) deployments(name string) (all []deployment) {
	for _, change := range m.configMaps.all() {
		release := stringAt(change.Unstructured, "data.release")
		if change.GetName() == name && (all == nil || all[len(all)-1].release != release) {
			all = append(all, deployment{release, change.GetManagedFields()[0].Time.Time})
		}
	}
	return all
}

// assertSoaked checks that staging had each commit that production synced, and ran its content for the whole soak before.
func (m *monorepo) assertSoaked(service string) {
	staging, production := m.deployments(service+"-staging"), m.deployments(service+"-production")
	m.t.Logf("%s: %d deployments to staging and %d to production, in %d commits", service, len(staging), len(production), m.commits)
	for _, out := range production {
		i := slices.IndexFunc(staging, func(d deployment) bool { return d.release == out.release })
		require.GreaterOrEqual(m.t, i, 0, "%s: staging never ran %s", service, out.release)
		until := out.at
		if i+1 < len(staging) && staging[i+1].at.Before(until) {
			until = staging[i+1].at
		}
		assert.GreaterOrEqual(m.t, until.Sub(staging[i].at), m.soak, "%s: the soak of %s", service, out.release)
	}
	staged := map[string]bool{"": true}
	for _, app := range m.applications.all() {
		switch at := func(path string) string { return stringAt(app.Unstructured, path) }; {
		case app.GetName() == service+"-staging" && at("status.sync.status") == "Synced":
			staged[at("status.sync.revision")] = true
		case app.GetName() == service+"-production":
			require.Contains(m.t, staged, at("operation.sync.revision"), "%s: production synced a commit before staging", service)
		}
	}
}

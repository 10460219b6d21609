package simulator

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// The set base has one Application on each cluster, and shop has two, in this order.
const (
	base       = "base"
	staging    = "staging"
	production = "production"
)

const soakTime = 30 * time.Second

var fleetClusters = clusterNames[:2]

// controls are those of the set shop, and hold for a whole history.
type controls struct {
	rollingSync, lanes, tolerant, soak, approval bool
	dependsOn                                    string
	// baseHasWaves leaves the syncs of base to the controller, and not to Argo CD.
	baseHasWaves bool
	// successor, unless empty, is the name under which the set heir will take over web from the set legacy.
	successor string
}

// fleet is the plot of a history of releases.
type fleet struct {
	*world
	controls
	// latest is what the templates and the branch are at.
	latest release
	// versions has the version of each generation of shop.
	versions map[int64]int

	// known has the clusters that every rendering must have by now.
	known map[string]bool
	// approved has the releases of each Application that an approval showed.
	approved map[string][]release
	// pausedSince has the sets that are paused.
	pausedSince map[string]time.Time
}

// release is a version of the templates with a commit of the branch that all Applications follow.
type release struct{ version, commit int }

// anyCommit stands for a commit that is not known yet.
const anyCommit = -1

// playReleases returns the world after a history of releases, or at its first breach.
func playReleases(seed uint64) *world {
	w := newWorld(seed)
	defer w.killAll()
	f := &fleet{
		world: w, latest: release{version: 1},
		versions: map[int64]int{}, known: map[string]bool{}, approved: map[string][]release{}, pausedSince: map[string]time.Time{},
	}
	w.plot = f
	f.begin()
	w.happen(10, f.events())
	f.end()
	return w
}

func (f *fleet) begin() {
	f.controls = controls{
		rollingSync: f.oneIn(3), lanes: f.oneIn(2), tolerant: f.oneIn(4), soak: f.oneIn(3), approval: f.oneIn(3),
		dependsOn: pick(f.world, "", "", base, base, base+"/*"), baseHasWaves: f.oneIn(2), successor: pick(f.world, "", "", "", "", "web", "www"),
	}
	f.entryBudget = pick(f.world, 1<<20, 1<<20, 1<<20, 1500)
	f.api.crds = currentCRDs
	f.note("%+v, a budget of %d bytes", f.controls, f.entryBudget)
	for _, name := range fleetClusters {
		f.api.putCluster(name)
		f.known[name] = true
	}
	f.applySets()
	if f.successor != "" {
		f.applyLegacy(true)
	}
	f.startReplicas()
}

const (
	fleetSpec = `{"goTemplate":true,"generators":[%s],%s"template":{"metadata":{"name":"{{.name}}-{{.values.layer}}","labels":{"layer":"{{.values.layer}}"},
"annotations":{"argocd.argoproj.io/sync-wave":"{{.values.wave}}"%s}},"spec":%s}}`
	layerGenerator = `{"clusters":{"selector":{"matchLabels":{"fleet":"yes"}},"values":{"layer":%q,"wave":"%d","soak":%q,"approval":%q}}}`
	rollingSync    = `"strategy":{"type":"RollingSync","rollingSync":{"steps":[
{"matchExpressions":[{"key":"layer","operator":"In","values":["staging"]}]},{"matchExpressions":[{"key":"layer","operator":"In","values":["production"]}]}]}},`
	listSpec = `{"goTemplate":true,"generators":[{"list":{"elements":[%s]}}],"template":{"metadata":{"name":"{{.name}}","annotations":{%s}},"spec":%s}}`
)

func (w *world) applicationSpec(server string, version int) string {
	return fmt.Sprintf(`{"destination":{"server":%q},"project":%q,"source":{"path":"%d/","repoURL":"https://git.example.com/apps","targetRevision":"main"},"syncPolicy":%s}`,
		server, projectName, version, w.argo.syncPolicy())
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// applySets applies base first, as a parent's waves would.
func (f *fleet) applySets() {
	application := f.applicationSpec("{{.server}}", f.latest.version)
	if f.dependsOn != "" {
		f.api.applySet(base, fmt.Appendf(nil, fleetSpec, fmt.Sprintf(layerGenerator, base, 0, "", ""), "", "", application), func(annotations map[string]string) {
			annotations[appsetstatus.AnnotationSyncWaves] = strconv.FormatBool(f.baseHasWaves)
		})
	}
	generators := fmt.Sprintf(layerGenerator+","+layerGenerator, staging, 0, soakTime.String(), "", production, 1, "", "required")
	gates := when(f.soak, `,"appsetstatus.io/soak":"{{.values.soak}}"`) + when(f.approval, `,"appsetstatus.io/approval":"{{.values.approval}}"`)
	f.api.applySet(setName, fmt.Appendf(nil, fleetSpec, generators, when(f.rollingSync, rollingSync), gates, application), func(annotations map[string]string) {
		annotations[appsetstatus.AnnotationSyncWaves] = strconv.FormatBool(!f.rollingSync)
		annotations[appsetstatus.AnnotationLanes] = when(f.lanes, "cluster")
		annotations[appsetstatus.AnnotationMaxUnavailable] = when(f.tolerant, "1")
		annotations[appsetstatus.AnnotationDependsOn] = f.dependsOn
	})
	f.versions[f.api.set().Generation] = f.latest.version
}

func (f *fleet) applyLegacy(generatesWeb bool) {
	f.note("legacy generates web: %v", generatesWeb)
	f.applyList("legacy", when(generatesWeb, `{"name":"web"}`), "")
}

func (f *fleet) applyHeir() {
	f.note("heir claims web as %s", f.successor)
	f.applyList("heir", fmt.Sprintf(`{"name":%q}`, f.successor), `"appsetstatus.io/moved-from":"legacy/web"`)
}

func (f *fleet) applyList(set, elements, annotations string) {
	f.api.applySet(set, fmt.Appendf(nil, listSpec, elements, annotations, f.applicationSpec(argo.LocalClusterServer, 1)), func(map[string]string) {})
}

// layers returns the Applications that the sets ask for on a cluster.
func (f *fleet) layers(cluster string) (names []string) {
	for _, layer := range []string{when(f.dependsOn != "", base), staging, production} {
		if layer != "" {
			names = append(names, cluster+"-"+layer)
		}
	}
	return names
}

// placeOf returns nothing for an Application that is part of a move.
func placeOf(name string) (cluster, layer string) {
	if cluster, layer, found := strings.Cut(name, "-"); found {
		return cluster, layer
	}
	return "", ""
}

// end opens every gate and mends every fault, after which the release must reach every cluster.
func (f *fleet) end() {
	f.note("the faults stop")
	f.api.failing = nil
	f.argo.cure()
	if f.api.reset {
		resetCRD(f.world)
	}
	for _, name := range f.api.names(sets) {
		f.setPaused(name, false)
	}
	for _, name := range f.api.names(applications) {
		f.annotateApplication(name, appsetstatus.AnnotationPaused, "")
	}
	f.setWindow(false)
	if f.successor != "" {
		f.applyHeir()
		f.applyLegacy(false)
	}
	for _, r := range f.replicas {
		r.resume()
	}
	f.calm()
	for round := 0; round < 12 && !f.finished(); round++ {
		f.approve()
		f.confirmAll()
		f.argo.repair(f.argo.selfHeal && !f.rollingSync) // RollingSync heals nothing, as in Argo CD.
		f.deploy()
		if !f.finished() {
			f.idle(soakTime + time.Duration(round)*20*time.Second) // Failed writes wait for their turn too.
		}
	}
	ready := appsetstatus.FindCondition(f.api.set().Status.Conditions, appsetstatus.Ready)
	f.require(f.finished(), "the rollout never ended: %v %s", f.api.names(applications), ready.Message)
	f.idle(soakTime)
	for _, app := range f.api.alive() {
		_, layer := placeOf(app.Name)
		plain := layer == "" || layer == base && !f.baseHasWaves
		f.require(syncsByItself(app) == plain, "%s syncs by itself: %v", app.Name, !plain)
	}
	f.requireRest()
}

func (f *fleet) finished() bool {
	var wanted []string
	for _, cluster := range f.api.names(secrets) {
		wanted = append(wanted, f.layers(cluster)...)
	}
	if slices.ContainsFunc(wanted, func(name string) bool { return readyAt(f.api.application(name)) != f.latest }) {
		return false
	}
	if f.successor != "" {
		if heir := f.api.application(f.successor); heir == nil || argo.OwnerName(heir) != "heir" {
			return false
		}
		wanted = append(wanted, f.successor)
	}
	return len(wanted) == len(f.api.store[applications]) && f.readsReady()
}

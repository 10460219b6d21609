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
	rollingSync, lanes, tolerant, soak, approval, gate bool
	dependsOn                                          string
	// baseHasWaves gives base releases too.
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

	// known has the clusters that every rendering must have by now.
	known map[string]bool
	// approved has the releases of each Application that an approval showed.
	approved map[string][]release
	// passed and promoted have those that a pipeline has passed, and those that a person has hurried.
	passed, promoted []release
	// rollbacks has what each request to roll back would deploy, by its name.
	rollbacks map[string]map[string]release
	// pausedSince has the sets that are paused.
	pausedSince map[string]time.Time
}

// release is a version of the templates with the last commit that changed the manifests.
type release struct{ version, commit int }

// anyCommit stands for a commit that is not known yet.
const anyCommit = -1

// playReleases returns the world after a history of releases, or at its first breach.
func playReleases(seed uint64) *world {
	w := newWorld(seed)
	defer w.killAll()
	f := &fleet{
		world: w, latest: release{version: 1},
		known: map[string]bool{}, approved: map[string][]release{}, pausedSince: map[string]time.Time{},
		rollbacks: map[string]map[string]release{},
	}
	w.plot = f
	f.begin()
	w.happen(10, f.events())
	f.end()
	return w
}

func (f *fleet) begin() {
	f.controls = controls{
		rollingSync: f.oneIn(3), lanes: f.oneIn(2), tolerant: f.oneIn(4), soak: f.oneIn(3), approval: f.oneIn(3), gate: f.oneIn(4),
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
	layerGenerator = `{"clusters":{"selector":{"matchLabels":{"fleet":"yes"}},"values":{"layer":%q,"wave":"%d","soak":%q,"approval":%q,"gates":%q}}}`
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
		f.api.applySet(base, fmt.Appendf(nil, fleetSpec, fmt.Sprintf(layerGenerator, base, 0, "", "", ""), "", "", application), func(annotations map[string]string) {
			annotations[appsetstatus.AnnotationSyncWaves] = strconv.FormatBool(f.baseHasWaves)
		})
	}
	generators := fmt.Sprintf(layerGenerator+","+layerGenerator, staging, 0, soakTime.String(), "", "smoke", production, 1, "", "required", "")
	gates := when(f.soak, `,"appsetstatus.io/soak":"{{.values.soak}}"`) + when(f.approval, `,"appsetstatus.io/approval":"{{.values.approval}}"`) +
		when(f.gate, `,"appsetstatus.io/gates":"{{.values.gates}}"`)
	f.api.applySet(setName, fmt.Appendf(nil, fleetSpec, generators, when(f.rollingSync, rollingSync), gates, application), func(annotations map[string]string) {
		annotations[appsetstatus.AnnotationSyncWaves] = strconv.FormatBool(!f.rollingSync)
		annotations[appsetstatus.AnnotationLanes] = when(f.lanes, "cluster")
		annotations[appsetstatus.AnnotationMaxUnavailable] = when(f.tolerant, "1")
		annotations[appsetstatus.AnnotationDependsOn] = f.dependsOn
	})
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

// hasReleases is false for a plain RollingSync, whose syncs the controller starts.
func (f *fleet) hasReleases() bool {
	return !f.rollingSync || f.soak || f.approval || f.gate || f.dependsOn != ""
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
	f.argo.unreachable = false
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
	f.endRequestedPauses()
	f.setWindow(false)
	if f.successor != "" {
		f.applyHeir()
		f.applyLegacy(false)
	}
	for _, r := range f.replicas {
		r.resume()
	}
	f.calm()
	f.refreshSets()
	f.settle()
	if f.hasReleases() && f.oneIn(12) {
		f.keepCommitting()
		f.settle()
	}
	f.idle(soakTime)
	for _, app := range f.api.alive() {
		_, layer := placeOf(app.Name)
		automated := layer == "" || layer == base || f.hasReleases()
		f.require(syncsByItself(app) == automated, "%s syncs by itself: %v", app.Name, !automated)
	}
	f.requireRest()
}

// keepCommitting is the rule that a release ends in every lane, however many commits follow it.
func (f *fleet) keepCommitting() {
	f.tally[sawBusyBranch]++
	before := f.latest
	behind := func(cluster string) bool {
		return f.targetOf(f.api.application(cluster+"-"+production)).commit <= before.commit
	}
	for round := 0; f.breach == "" && slices.ContainsFunc(f.api.names(secrets), behind); round++ {
		f.require(round < 30, "production never moves on while commits keep coming")
		f.commit(true)
		f.refreshSets()
		f.idle(2 * time.Second)
		f.argo.catchUp()
		f.idle(3 * time.Second)
		f.reportGate(true)
		f.approveWhatWaits()
		f.idle(2 * time.Second)
	}
}

// settle does all that people would, until the latest release is everywhere.
func (f *fleet) settle() {
	for round := 0; round < 12 && !f.finished(); round++ {
		f.resume()
		f.reportGate(true)
		f.approveWhatWaits()
		f.confirmAll()
		f.argo.repair(f.argo.selfHeal && f.hasReleases()) // RollingSync heals nothing, as in Argo CD.
		f.deploy()
		if !f.finished() {
			f.idle(soakTime + time.Duration(round)*20*time.Second) // Failed writes wait for their turn too.
		}
	}
	ready := appsetstatus.FindCondition(f.api.set().Status.Conditions, appsetstatus.Ready)
	f.require(f.finished(), "the rollout never ended: %v %s", f.api.names(applications), ready.Message)
}

func (f *fleet) finished() bool {
	var wanted []string
	for _, cluster := range f.api.names(secrets) {
		wanted = append(wanted, f.layers(cluster)...)
	}
	if slices.ContainsFunc(wanted, func(name string) bool { return f.argo.readyAt(f.api.application(name)) != f.latest }) {
		return false
	}
	if f.successor != "" {
		if heir := f.api.application(f.successor); heir == nil || argo.OwnerName(heir) != "heir" {
			return false
		}
		wanted = append(wanted, f.successor)
	}
	return len(wanted) == len(f.api.store[applications]) && f.readsReady() && f.rolledBack() == nil
}

package rollout

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

var branches = [...]argo.Reference{
	{RepoURL: "https://git.example.com/shop.git", TargetRevision: "main"},
	{RepoURL: "https://git.example.com/shop.git", TargetRevision: "stable"},
	{RepoURL: "https://git.example.com/platform.git", TargetRevision: "main"},
}

// version numbers commits and template changes on one scale, in the order in which they happened.
type version = int

// manifests identifies what an Application deploys, by the last change to its template and on each of its branches.
type manifests struct {
	template version
	content  [len(branches)]version
}

// world is Git, the clusters, Argo CD's Application controller and a controller that calls the engine.
type world struct {
	t        require.TestingT
	strategy Strategy
	rule     readiness.Rule
	now      time.Time
	apps     []*simApp

	version version
	heads   [len(branches)]version

	// verdicts and written save judging and preparing the same object again.
	verdicts map[*argo.Application]appsetstatus.State
	written  map[*argo.Application]*argo.Application

	cache     *Cache
	previous  map[string]*appsetstatus.Rollout
	inherited []argo.RolloutEntry
	last      Decision
	reviser   *reviser

	syncs     []string
	refreshes int
}

type simApp struct {
	name     string
	group    int
	branches []int
	// changes has the commits that changed it, by branch, and templates has the template changes that did.
	changes   [len(branches)][]version
	templates []version
	// path and namespace are the template changes that last set them.
	path, namespace version
	rendered        *argo.Application
	failure         string

	// live is on the API server, and view is the controller's copy of it.
	live, view *argo.Application
	comparison func()
	stale      bool
	running    manifests

	deployed manifests
	drifted  bool
	health   string
	// proven has all that was ever healthy.
	proven []manifests
}

func newWorld(t require.TestingT, strategy Strategy, apps ...*simApp) *world {
	w := &world{t: t, strategy: strategy, now: epoch, apps: apps, cache: &Cache{}, version: 1}
	w.previous = map[string]*appsetstatus.Rollout{}
	w.verdicts, w.written = map[*argo.Application]appsetstatus.State{}, map[*argo.Application]*argo.Application{}
	for _, app := range apps {
		app.health, app.templates, app.path, app.namespace = "Missing", []version{1}, 1, 1
		app.render()
	}
	return w
}

type simSpec struct {
	Source      json.RawMessage  `json:"source,omitempty"`
	Sources     json.RawMessage  `json:"sources,omitempty"`
	Destination argo.Destination `json:"destination"`
	SyncPolicy  *argo.SyncPolicy `json:"syncPolicy,omitempty"`
}

func (a *simApp) render() {
	var sources []map[string]string
	for _, b := range a.branches {
		sources = append(sources, map[string]string{
			"repoURL": branches[b].RepoURL, "targetRevision": branches[b].TargetRevision, "path": strconv.Itoa(a.path),
		})
	}
	spec := simSpec{
		Source: encode(sources[0]), Destination: argo.Destination{Namespace: strconv.Itoa(a.namespace)},
		SyncPolicy: &argo.SyncPolicy{Automated: &argo.AutomatedSync{}},
	}
	if len(sources) > 1 {
		spec.Source, spec.Sources = nil, encode(sources)
	}
	a.rendered = &argo.Application{ObjectMeta: placed(a.name, a.group), Spec: encode(spec)}
}

// templateOf returns the last template change in a spec.
func templateOf(app *argo.Application) version {
	spec := decode[simSpec](app.Spec)
	type path struct{ Path string }
	if spec.Sources != nil {
		return max(number(decode[[]path](spec.Sources)[0].Path), number(spec.Destination.Namespace))
	}
	return max(number(decode[path](spec.Source).Path), number(spec.Destination.Namespace))
}

func number(text string) int { return decode[int]([]byte(text)) }

// asOf returns the last of the changes that is not after the given version.
func asOf(changes []version, at version) version {
	if i, _ := slices.BinarySearch(changes, at+1); i > 0 {
		return changes[i-1]
	}
	return 0
}

func (w *world) commit(branch int, touched ...*simApp) {
	w.version++
	w.heads[branch] = w.version
	for _, app := range touched {
		app.changes[branch] = append(app.changes[branch], w.version)
	}
}

func (w *world) changeTemplate(onlyDestination bool, touched ...*simApp) {
	w.version++
	for _, app := range touched {
		app.templates = append(app.templates, w.version)
		if onlyDestination {
			app.namespace = w.version
		} else {
			app.path = w.version
		}
		app.render()
	}
}

func (w *world) resolve(a *simApp) (revisions []string) {
	for _, b := range a.branches {
		revisions = append(revisions, strconv.Itoa(w.heads[b]))
	}
	return revisions
}

func (a *simApp) manifests(revisions []string) manifests {
	m := manifests{template: templateOf(a.live)}
	for i, b := range a.branches {
		m.content[b] = asOf(a.changes[b], number(revisions[i]))
	}
	return m
}

func oneOrMany(revisions []string) (string, []string) {
	if len(revisions) == 1 {
		return revisions[0], nil
	}
	return "", revisions
}

func (a *simApp) update(change func(*argo.Application)) {
	next := a.live.DeepCopy()
	change(next)
	next.ResourceVersion = strconv.Itoa(number(next.ResourceVersion) + 1)
	a.live = next
}

func (w *world) stamp() *metav1.Time { return new(metav1.Unix(w.now.Unix(), 0)) }

// compare begins a comparison, or publishes the one that was begun, however old it is by now.
func (w *world) compare(a *simApp) {
	if a.live == nil {
		return
	}
	if publish := a.comparison; publish != nil {
		a.comparison = nil
		publish()
		return
	}
	revisions, spec := w.resolve(a), decode[simSpec](a.live.Spec)
	automated := spec.SyncPolicy.IsAutomated()
	spec.SyncPolicy = nil
	sync := argo.SyncStatus{Status: "Synced", ComparedTo: encode(spec)}
	sync.Revision, sync.Revisions = oneOrMany(revisions)
	if a.drifted || a.deployed != a.manifests(revisions) {
		sync.Status = "OutOfSync"
	}
	_, requested := a.live.Annotations[argo.AnnotationRefresh]
	at, health := w.stamp(), a.health
	a.stale = false
	a.comparison = func() {
		a.update(func(app *argo.Application) {
			app.Status.Sync, app.Status.ReconciledAt, app.Status.Health.Status = sync, at, health
			if requested {
				delete(app.Annotations, argo.AnnotationRefresh)
			}
			if automated && outOfSync(app) && app.Operation == nil {
				app.Operation = encode(operation{})
			}
		})
	}
}

func running(app *argo.Application) bool {
	return app.Status.OperationState != nil && app.Status.OperationState.Phase == "Running"
}

// operate starts the queued operation, or ends the running one.
func (w *world) operate(a *simApp, fails bool) {
	switch {
	case a.live == nil || a.live.Operation == nil:
	case running(a.live):
		phase := "Failed"
		if !fails {
			phase = "Succeeded"
			if a.deployed != a.running {
				a.health = "Progressing"
			}
			a.deployed, a.drifted = a.running, false
		}
		a.stale = true
		a.update(func(app *argo.Application) {
			app.Operation, app.Status.OperationState.Phase, app.Status.OperationState.FinishedAt = nil, phase, w.stamp()
		})
	default:
		w.beginOperation(a)
	}
}

func (w *world) beginOperation(a *simApp) {
	request, spec := decode[argo.Operation](a.live.Operation), decode[simSpec](a.live.Spec)
	revisions := request.Sync.Revisions
	if request.Sync.Revision != "" {
		revisions = []string{request.Sync.Revision}
	}
	if len(revisions) == 0 {
		revisions = w.resolve(a)
	}
	w.checkOrder(a, revisions)
	w.syncs = append(w.syncs, a.name+"@"+strings.Join(revisions, ","))
	a.running = a.manifests(revisions)
	result := &argo.SyncResult{Source: spec.Source, Sources: spec.Sources}
	result.Revision, result.Revisions = oneOrMany(revisions)
	a.update(func(app *argo.Application) {
		app.Status.OperationState = &argo.OperationState{Phase: "Running", StartedAt: w.stamp(), Operation: request, SyncResult: result}
	})
}

// checkOrder judges by what is really deployed: each earlier Application was healthy with the template change, with the
// very commit on a shared branch, and on any other branch with all that was committed before it.
func (w *world) checkOrder(a *simApp, revisions []string) {
	newest := 0
	for _, revision := range revisions {
		newest = max(newest, number(revision))
	}
	for _, e := range w.before(a) {
		hadTemplate := func(m manifests) bool { return m.template >= asOf(e.templates, templateOf(a.live)) }
		hadCommits := func(m manifests) bool {
			return !slices.ContainsFunc(e.branches, func(b int) bool {
				if i := slices.Index(a.branches, b); i >= 0 {
					return m.content[b] != asOf(e.changes[b], number(revisions[i]))
				}
				return m.content[b] < asOf(e.changes[b], newest)
			})
		}
		require.True(w.t, slices.ContainsFunc(e.proven, hadTemplate), "%s got a template change before %s", a.name, e.name)
		require.True(w.t, slices.ContainsFunc(e.proven, hadCommits), "%s synced %v before %s", a.name, revisions, e.name)
	}
}

func (w *world) before(a *simApp) []*simApp {
	return slices.DeleteFunc(slices.Clone(w.apps), func(e *simApp) bool { return e.group >= a.group })
}

func (w *world) checkMaxUpdate(a *simApp) {
	size, updating := 0, 0
	for _, other := range w.apps {
		if other.group == a.group {
			size++
			if other.live != nil && (other.live.Operation != nil || other.health == "Progressing") {
				updating++
			}
		}
	}
	require.LessOrEqual(w.t, updating, w.strategy.steps[a.group-1].limit(size), "maxUpdate of step %d", a.group)
}

func (a *simApp) finishStarting(degraded bool) {
	if a.health != "Progressing" {
		return
	}
	a.health, a.stale = "Degraded", true
	if !degraded {
		a.health, a.proven = "Healthy", append(a.proven, a.deployed)
	}
}

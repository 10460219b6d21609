package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/readiness"
)

// Cache keeps what was decoded from the Applications of the last pass, which must not be changed in place. It never
// changes a decision. The zero value is ready to use, by one goroutine at a time.
type Cache struct {
	entries map[string]*cacheEntry
	pass    int
}

type cacheEntry struct {
	pass           int
	rendered, live *argo.Application
	template       template
	facts          facts
}

// read returns what is known of a member. Members may share a name, so an entry is replaced and never changed.
func (c *Cache) read(m *Member) (*template, *facts) {
	entry := c.entries[m.Name]
	if entry == nil {
		entry = &cacheEntry{}
	} else if entry.rendered == m.Rendered && sameVersion(entry.live, m.Live) {
		entry.pass = c.pass
		return &entry.template, &entry.facts
	}
	fresh := &cacheEntry{c.pass, m.Rendered, m.Live, entry.template, entry.facts}
	if entry.rendered != m.Rendered {
		fresh.template = readTemplate(m.Rendered)
	}
	if !sameVersion(entry.live, m.Live) {
		fresh.facts = readFacts(m.Live)
	}
	c.entries[m.Name] = fresh
	return &fresh.template, &fresh.facts
}

func (c *Cache) begin(size int) {
	if c.entries == nil {
		c.entries = make(map[string]*cacheEntry, size)
	}
	for name, entry := range c.entries {
		if entry.pass != c.pass {
			delete(c.entries, name)
		}
	}
	c.pass++
}

func sameVersion(a, b *argo.Application) bool {
	return a == b || a != nil && b != nil && a.ResourceVersion != "" && a.ResourceVersion == b.ResourceVersion && a.UID == b.UID
}

// template is what a rendered Application asks of its rollout.
type template struct {
	syncPolicy
	wave      int
	validWave bool
}

func readTemplate(rendered *argo.Application) template {
	if rendered == nil {
		return template{}
	}
	wave, err := waveOf(rendered)
	return template{readSpec(rendered).SyncPolicy, wave, err == nil}
}

// facts is what a live Application says of itself; all false for one that does not exist.
type facts struct {
	// spec and target are digests: of the spec, and of the spec with the revisions.
	spec, target string
	revisions    []string
	multiSource  bool
	// heads has the sources that a commit can move, and headsDigest identifies the list.
	heads       []head
	headsDigest string
	automated   bool

	// current says that the status describes the present spec.
	current bool
	// erring says that Argo CD cannot compare it, so that a refresh may leave no trace.
	erring     bool
	refreshing bool
	comparedAt int64

	// operating says that an operation is queued or running.
	operating bool
	// last is the last operation, unless it was a dry run.
	last *argo.OperationState
	// lastAtSources and lastAtTarget say that it synced the present sources, and those at the present revisions.
	lastAtSources, lastAtTarget bool
	// unsettled says that the last comparison may be older than the end of the last operation.
	unsettled bool
}

// head is the revision that a branch, tag or version range was last seen at.
type head struct{ source, revision string }

func readFacts(app *argo.Application) facts {
	if app == nil {
		return facts{}
	}
	spec := readSpec(app)
	f := facts{
		spec:        digest(string(app.Spec)),
		revisions:   readiness.Revisions(app),
		multiSource: len(app.Status.Sync.Revisions) > 0,
		automated:   spec.SyncPolicy.automated(),
		current:     readiness.Current(app),
		erring:      slices.ContainsFunc(app.Status.Conditions, stopsComparing),
		comparedAt:  seconds(app.Status.ReconciledAt),
		operating:   hasOperation(app) || running(app),
	}
	_, f.refreshing = app.Annotations[argo.AnnotationRefresh]
	f.target = digest(append([]string{f.spec}, f.revisions...)...)
	if f.current && !f.erring {
		f.heads = spec.heads(f.revisions)
		f.headsDigest = digestHeads(f.heads)
	}
	if last := app.Status.OperationState; last != nil && (last.Operation.Sync == nil || !last.Operation.Sync.DryRun) {
		f.last = last
		f.lastAtSources = f.current && !readiness.SyncedOtherSources(app)
		f.lastAtTarget = f.lastAtSources && slices.Equal(syncedRevisions(last), f.revisions)
		// Times are whole seconds. Within one, Synced shows that the comparison came second; OutOfSync shows nothing.
		finished := seconds(last.FinishedAt)
		f.unsettled = f.comparedAt < finished || finished != 0 && f.comparedAt == finished && outOfSync(app)
	}
	return f
}

// stopsComparing leaves out SyncError, which is about a past automated sync.
func stopsComparing(condition argo.ApplicationCondition) bool {
	return condition.Type == "ComparisonError" || condition.Type == "InvalidSpecError" || condition.Type == "UnknownError"
}

func hasOperation(app *argo.Application) bool {
	return len(app.Operation) > 0 && string(app.Operation) != "null"
}

func running(app *argo.Application) bool {
	state := app.Status.OperationState
	return state != nil && state.Phase != "Succeeded" && state.Phase != "Failed" && state.Phase != "Error"
}

func outOfSync(app *argo.Application) bool { return app.Status.Sync.Status == "OutOfSync" }
func synced(app *argo.Application) bool    { return app.Status.Sync.Status == "Synced" }
func healthy(app *argo.Application) bool   { return app.Status.Health.Status == "Healthy" }

// syncedRevisions falls back on what was asked for, since an operation can fail before it has a result.
func syncedRevisions(operation *argo.OperationState) []string {
	var app argo.Application
	if result := operation.SyncResult; result != nil && (result.Revision != "" || len(result.Revisions) > 0) {
		app.Status.Sync = argo.SyncStatus{Revision: result.Revision, Revisions: result.Revisions}
	} else if request := operation.Operation.Sync; request != nil {
		app.Status.Sync = argo.SyncStatus{Revision: request.Revision, Revisions: request.Revisions}
	}
	return readiness.Revisions(&app)
}

type source struct {
	RepoURL        string `json:"repoURL"`
	Chart          string `json:"chart"`
	TargetRevision string `json:"targetRevision"`
}

type appSpec struct {
	Source         source   `json:"source"`
	Sources        []source `json:"sources"`
	SourceHydrator *struct {
		DrySource  source `json:"drySource"`
		SyncSource struct {
			RepoURL      string `json:"repoURL"`
			TargetBranch string `json:"targetBranch"`
		} `json:"syncSource"`
	} `json:"sourceHydrator"`
	SyncPolicy syncPolicy `json:"syncPolicy"`
}

func readSpec(app *argo.Application) appSpec {
	var spec appSpec
	_ = json.Unmarshal(app.Spec, &spec) // Prepare and the API server report a malformed spec.
	return spec
}

func (s appSpec) heads(revisions []string) []head {
	sources := s.Sources
	if hydrator := s.SourceHydrator; hydrator != nil {
		url := cmp.Or(hydrator.SyncSource.RepoURL, hydrator.DrySource.RepoURL)
		sources = []source{{RepoURL: url, TargetRevision: hydrator.SyncSource.TargetBranch}}
	} else if len(sources) == 0 {
		sources = []source{s.Source}
	}
	var heads []head
	for i, revision := range revisions[:min(len(revisions), len(sources))] {
		if pinned := sources[i].TargetRevision == revision; !pinned {
			heads = append(heads, head{sources[i].key(), revision})
		}
	}
	return heads
}

// key is equal for sources that must resolve to one revision. Spellings that it tells apart only cost a refresh.
func (s source) key() string {
	url := strings.TrimSuffix(strings.TrimRight(strings.ToLower(s.RepoURL), "/"), ".git")
	return url + "\x00" + s.Chart + "\x00" + cmp.Or(s.TargetRevision, "HEAD")
}

func digestHeads(heads []head) string {
	parts := make([]string, len(heads))
	for i, h := range heads {
		parts[i] = h.source + "\x00" + h.revision
	}
	slices.Sort(parts)
	return digest(parts...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

func seconds(t *metav1.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

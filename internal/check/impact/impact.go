// Package impact tells what a change does to the manifests that Applications deploy.
package impact

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
)

// Report is what rendering found.
type Report struct {
	// Rendered counts the Applications that were.
	Rendered int `json:"rendered"`
	// Changes has the prunes first.
	Changes []Change `json:"changes,omitempty"`
	// NotCompared has the Applications that could not be rendered, and why.
	NotCompared []Note `json:"notCompared,omitempty"`
	// Random names the fields that differ between two renderings of the same input.
	Random []Note `json:"random,omitempty"`
	// Unread are changed files that look deployable, but that none of the known Applications reads.
	Unread []string `json:"unread,omitempty"`
	// Applications has the manifests, if all were asked for.
	Applications []Manifests `json:"applications,omitempty"`
}

// Action is what a sync would do to a resource.
type Action string

// The actions.
const (
	Prune Action = "prune"
	// Keep is for a resource that leaves the manifests, but that Argo CD does not prune.
	Keep   Action = "keep"
	Update Action = "update"
	Create Action = "create"
)

// Change is a difference in one resource.
type Change struct {
	Application string `json:"application"`
	Action      Action `json:"action"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	// Why says when it happens, where that is not plain.
	Why string `json:"why,omitempty"`
	// Diff has the hunks of a unified diff, without the values of a Secret. A new Application has none.
	Diff string `json:"diff,omitempty"`
	// Files are the changed ones that went into the Application.
	Files []string `json:"files,omitempty"`
	// Wave is the Application's, in a set with a rollout.
	Wave *int `json:"wave,omitempty"`
}

// Note is a remark on an Application.
type Note struct {
	Application string `json:"application"`
	Text        string `json:"text"`
}

// Manifests are those of an Application, without the values of Secrets.
type Manifests struct {
	Name    string              `json:"name"`
	Objects []reposerver.Object `json:"objects"`
}

// Prunes reports whether a resource would be deleted. It may be called on nil.
func (r *Report) Prunes() bool {
	return r != nil && slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Action == Prune })
}

// Gaps counts the Applications and files that were not compared. It may be called on nil.
func (r *Report) Gaps() int {
	if r == nil {
		return 0
	}
	return len(r.NotCompared) + len(r.Unread)
}

// Side is an Application on one side of a change.
type Side struct {
	reposerver.Application
	Server *reposerver.Server
}

// Pair is an Application before and after. One that is new has no Before, and one that is deleted with its resources no After.
type Pair struct {
	Name          string
	Before, After *Side
	// Definitions are the absolute paths of the files that its spec comes from. The first is its set's or its own.
	Definitions []string
	Wave        *int
	// Prunes says that its next sync does so without being asked.
	Prunes bool
}

// ReadsCheckout reports whether any source of the Application is under review.
func (p Pair) ReadsCheckout() bool {
	side := cmp.Or(p.After, p.Before)
	return slices.ContainsFunc(side.Sources, func(s reposerver.Source) bool { return side.Server.UnderReview(s.RepoURL, s.TargetRevision) })
}

// Fault is an Application whose source does not build.
type Fault struct {
	Application string
	reposerver.Failure
}

// Options say what to render.
type Options struct {
	// Compare says that there is a base, and Changed has the absolute paths that differ from it.
	Compare bool
	Changed []string
	// All also renders the Applications that the change cannot reach.
	All bool
	// Show turns an absolute path into one for the report.
	Show func(path string) string
}

// Result is a report, and what the caller words itself.
type Result struct {
	Report
	Faults []Fault
	// Reached has the changed files that some Application may read.
	Reached sets.Set[string]
}

// Run renders the pairs on all processors.
func Run(ctx context.Context, pairs []Pair, options Options) Result {
	outcomes := make([]Result, len(pairs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, pair := range pairs {
		group.Go(func() error {
			outcomes[i] = (&comparison{Pair: pair, Options: options}).run(ctx)
			return nil
		})
	}
	_ = group.Wait() // None fails.
	result := Result{Reached: sets.New[string]()}
	for _, o := range outcomes {
		result.Rendered += o.Rendered
		result.Changes = append(result.Changes, o.Changes...)
		result.NotCompared = append(result.NotCompared, o.NotCompared...)
		result.Random = append(result.Random, o.Random...)
		result.Applications = append(result.Applications, o.Applications...)
		result.Faults = append(result.Faults, o.Faults...)
		result.Reached.Insert(o.Reached.UnsortedList()...)
	}
	order := []Action{Prune, Keep, Update, Create}
	slices.SortStableFunc(result.Changes, func(a, b Change) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	return result
}

type comparison struct {
	Pair
	Options
	// Result is the part of the whole that is about the pair.
	Result
}

func (c *comparison) run(ctx context.Context) Result {
	isRedefined := c.Before == nil || c.After == nil || !reflect.DeepEqual(c.Before.Application, c.After.Application)
	isReached := c.Compare && (c.readsChange(ctx) || isRedefined)
	if !isReached && (!c.All || c.After == nil) {
		return c.Result
	}
	after, errAfter := c.After.render(ctx, nil)
	var before reposerver.Output
	var errBefore error
	if _, isFailure := errors.AsType[*reposerver.Failure](errAfter); isReached && (errAfter == nil || isFailure) {
		before, errBefore = c.Before.render(ctx, nil)
	}
	causes := c.changedAmong(slices.Concat(after.Read, before.Read))
	if isRedefined {
		causes = append(causes, c.changedAmong(c.Definitions)...)
	}
	if errAfter == nil {
		c.Rendered = 1
		if c.All && c.After != nil {
			c.Applications = []Manifests{{c.Name, withoutSecrets(after.Objects)}}
		}
	}
	switch failure, isFailure := errors.AsType[*reposerver.Failure](errAfter); {
	case isFailure && (errBefore == nil || c.All || failure.Message != errBefore.Error()):
		c.Faults = []Fault{{c.Name, *failure}}
		c.Faults[0].File = cmp.Or(failure.File, cmp.Or(causes...), cmp.Or(slices.DeleteFunc(after.Read, isAbsent)...), c.Definitions[0])
		c.skip("it does not build")
	case isFailure:
		c.skip("it builds neither now nor at the base: " + failure.Message)
	case errAfter != nil:
		c.skip(errAfter.Error())
	case errBefore != nil:
		c.skip("at the base: " + errBefore.Error())
	case isReached:
		c.compare(ctx, before, after, causes)
	}
	return c.Result
}

func isAbsent(file string) bool {
	_, err := os.Stat(file)
	return err != nil
}

func (c *comparison) skip(why string) { c.NotCompared = []Note{{c.Name, why}} }

// readsChange need look at one side only: if nothing changed of what that may read, the other reads the same.
func (c *comparison) readsChange(ctx context.Context) bool {
	if len(c.Changed) == 0 {
		return false
	}
	side := cmp.Or(c.After, c.Before)
	footprint, err := side.Server.Footprint(ctx, side.Application)
	c.Reached = sets.New(c.changedAmong(footprint)...)
	return err != nil || len(c.Reached) > 0
}

// changedAmong returns the changed files that are among the paths or below them.
func (c *comparison) changedAmong(paths []string) (changed []string) {
	for _, path := range paths {
		if _, found := slices.BinarySearch(c.Changed, path); found {
			changed = append(changed, path)
		}
		directory := path + string(filepath.Separator)
		for i, _ := slices.BinarySearch(c.Changed, directory); i < len(c.Changed) && strings.HasPrefix(c.Changed[i], directory); i++ {
			changed = append(changed, c.Changed[i])
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// render gives no objects for a side that is nil. The cluster is taken to have the further APIs.
func (s *Side) render(ctx context.Context, apis []string) (reposerver.Output, error) {
	if s == nil {
		return reposerver.Output{}, nil
	}
	app := s.Application
	app.Cluster.APIVersions = slices.Concat(app.Cluster.APIVersions, apis)
	output, err := s.Server.Render(ctx, app)
	// A chart may insist on an API, which the cluster may have.
	if _, isFailure := errors.AsType[*reposerver.Failure](err); isFailure && len(app.Cluster.APIVersions) == 0 && len(output.AskedAPIs) > 0 {
		if withAPIs, err := s.render(ctx, output.AskedAPIs); err == nil {
			return withAPIs, nil
		}
	}
	return output, err
}

func (c *comparison) compare(ctx context.Context, before, after reposerver.Output, causes []string) {
	c.Changes = c.differences(ctx, before, after, nil)
	// Where the cluster's APIs are not known, a change may hide behind a chart's question about them.
	if asked := slices.Concat(before.AskedAPIs, after.AskedAPIs); len(asked) > 0 && len(cmp.Or(c.After, c.Before).Cluster.APIVersions) == 0 {
		slices.Sort(asked)
		asked = slices.Compact(asked)
		before, errBefore := c.Before.render(ctx, asked)
		after, errAfter := c.After.render(ctx, asked)
		if err := cmp.Or(errAfter, errBefore); err != nil {
			c.skip("if the cluster has the APIs that the chart asks for: " + err.Error())
			return
		}
		for _, change := range c.differences(ctx, before, after, asked) {
			if !slices.ContainsFunc(c.Changes, func(known Change) bool { return known.Kind == change.Kind && known.Name == change.Name }) {
				change.Why = strings.TrimPrefix(change.Why+"; only if the cluster has an API that the chart asks for", "; ")
				c.Changes = append(c.Changes, change)
			}
		}
	}
	for i := range causes {
		causes[i] = c.Show(causes[i])
	}
	for i := range c.Changes {
		c.Changes[i].Application, c.Changes[i].Files, c.Changes[i].Wave = c.Name, causes, c.Wave
	}
}

// differences renders charts that differ once more on each side, to tell what is random.
func (c *comparison) differences(ctx context.Context, before, after reposerver.Output, apis []string) []Change {
	if reflect.DeepEqual(before.Objects, after.Objects) && c.Before != nil && c.After != nil && c.Before.Namespace == c.After.Namespace {
		return nil
	}
	var resources [2]map[identity]reposerver.Object
	for i, output := range []reposerver.Output{before, after} {
		side, objects := []*Side{c.Before, c.After}[i], decodeSecrets(output.Objects)
		if side == nil {
			continue
		}
		if output.HasCharts && c.Before != nil && c.After != nil {
			again, _ := side.render(ctx, apis) // Without it nothing is taken for random.
			for _, field := range markRandom(objects, decodeSecrets(again.Objects)) {
				if note := (Note{c.Name, field}); !slices.Contains(c.Random, note) {
					c.Random = append(c.Random, note)
				}
			}
		}
		resources[i] = byIdentity(objects, side.Namespace)
	}
	return c.diff(resources[0], resources[1])
}

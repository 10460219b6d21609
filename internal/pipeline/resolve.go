package pipeline

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const (
	annotationGeneratePaths = "argocd.argoproj.io/manifest-generate-paths"
	resolutionsAtOnce       = 8
	maxUnresolvedShown      = 5
)

// Resolvers find where the sources of Applications are now.
type Resolvers struct {
	Git interface {
		git.Resolver
		git.Describer
	}
	OCI, Helm git.Resolver
}

// Resolved is where the sources of a set's Applications were. It does not change once it is returned.
type Resolved struct {
	// Heads are sorted, and Unresolved has the first of the others.
	Heads      []appsetstatus.Head
	Unresolved []appsetstatus.Unresolved
	// Logs has the last commits of each head that an approval lets out, by its revision.
	Logs map[string][]git.LogEntry

	desired *Desired
	answers map[lookup]answer
	// These are by the name of the Application. A content lacks its spec.
	contents map[string]release.Content
	failures map[string]appsetstatus.State
}

// lookup is a reference as one project's credentials see it.
type lookup struct {
	argo.Reference
	project string
}

type answer struct {
	git.Resolution
	failure appsetstatus.State
}

// Content returns the pins of an Application, or why it has none.
func (r *Resolved) Content(name string) (release.Content, appsetstatus.State) {
	return r.contents[name], r.failures[name]
}

// Moves reports whether any source can move. It may be called on nil.
func (r *Resolved) Moves() bool { return r != nil && len(r.answers) > 0 }

// Resolve uses no answer from before readAfter. It returns previous, which may be nil, if nothing has changed.
func (p *Pipeline) Resolve(ctx context.Context, set *argo.ApplicationSet, desired *Desired, readAfter time.Time, previous *Resolved) *Resolved {
	previous = cmp.Or(previous, &Resolved{})
	request := func(l lookup) git.Request {
		return git.Request{
			URL: l.RepoURL, Chart: l.Chart, Revision: l.TargetRevision, TagPrefix: l.TagPrefix,
			Project: l.project, Namespace: set.Namespace, ListedAfter: readAfter,
		}
	}
	asked := previous.answers
	if previous.desired != desired {
		asked = lookupsOf(desired)
	}
	lookups := slices.SortedFunc(maps.Keys(asked), func(a, b lookup) int {
		return slices.Compare([]string{a.RepoURL, a.Chart, a.TargetRevision, a.TagPrefix, a.project}, []string{b.RepoURL, b.Chart, b.TargetRevision, b.TagPrefix, b.project})
	})
	r := &Resolved{Logs: map[string][]git.LogEntry{}, desired: desired, answers: make(map[lookup]answer, len(lookups))}
	for i, found := range each(lookups, func(l lookup) answer { return p.Resolvers.resolve(ctx, l.Reference, request(l)) }) {
		r.answers[lookups[i]] = found
	}
	if previous.desired == desired && maps.Equal(previous.answers, r.answers) {
		return previous
	}

	// The first project that can see a reference speaks for all, so that a release has it at one revision.
	var speakers []lookup
	for _, l := range lookups {
		if failure := r.answers[l].failure; failure.IsFalse() {
			r.noteUnresolved(l, failure)
		} else if len(speakers) == 0 || speakers[len(speakers)-1].Reference != l.Reference {
			speakers = append(speakers, l)
		}
	}
	approved := referencesToApprove(desired)
	heads := each(speakers, func(l lookup) foundHead {
		head := foundHead{Resolution: r.answers[l].Resolution}
		if l.IsChart() || l.IsOCI() {
			return head
		}
		described := request(l)
		described.Revision = head.Revision
		head.commit, _ = p.Resolvers.Git.Describe(ctx, described) // Without it a release has no subject, and moves every pin.
		if approved[l.Reference] && head.commit != nil {
			head.log, _ = p.Resolvers.Git.Log(ctx, described) // Without it an approval shows the head alone.
		}
		return head
	})
	found := make(map[argo.Reference]foundHead, len(speakers))
	for i, l := range speakers {
		found[l.Reference] = heads[i]
		r.Heads = append(r.Heads, heads[i].describe(l.Reference))
		if heads[i].log != nil {
			r.Logs[heads[i].Revision] = heads[i].log
		}
	}
	r.pinItems(found)
	return r
}

func lookupsOf(desired *Desired) map[lookup]answer {
	lookups := map[lookup]answer{}
	for _, item := range desired.Items {
		for _, reference := range movingReferences(item) {
			lookups[lookup{reference, item.Placement.Project}] = answer{}
		}
	}
	return lookups
}

func referencesToApprove(desired *Desired) map[argo.Reference]bool {
	references := map[argo.Reference]bool{}
	for _, item := range desired.Items {
		if item.Rendered != nil && item.Rendered.Annotations[appsetstatus.AnnotationApproval] != "" {
			for _, reference := range movingReferences(item) {
				references[reference] = true
			}
		}
	}
	return references
}

func movingReferences(item *Item) (references []argo.Reference) {
	if item.Prepared == nil {
		return nil
	}
	for _, source := range argo.SourcesOf(item.Prepared.Spec).List {
		if source.Moves() && !slices.Contains(references, source.Reference) {
			references = append(references, source.Reference)
		}
	}
	return references
}

// each maps a list a few at a time. A single item needs no goroutine.
func each[T, R any](items []T, do func(T) R) []R {
	if len(items) == 1 {
		return []R{do(items[0])}
	}
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(resolutionsAtOnce)
	for i := range items {
		group.Go(func() error {
			results[i] = do(items[i])
			return nil
		})
	}
	_ = group.Wait() // None fails.
	return results
}

func (r Resolvers) resolve(ctx context.Context, reference argo.Reference, request git.Request) answer {
	var resolver git.Resolver = r.Git
	switch {
	case reference.IsOCI():
		resolver, request.Chart = r.OCI, ""
	case reference.IsChart() && strings.Contains(reference.RepoURL, "://"):
		resolver = r.Helm
	case reference.IsChart():
		resolver = r.OCI
	}
	found, err := resolver.Resolve(ctx, request)
	if err == nil {
		return answer{Resolution: found}
	}
	failure := StateOf(err, appsetstatus.ReasonSourceUnavailable)
	if failure.Reason == appsetstatus.ReasonInvalidGenerator {
		failure.Reason = appsetstatus.ReasonSourceUnavailable
	}
	return answer{failure: appsetstatus.Failed(failure.Reason, "its revision cannot be resolved: "+failure.Message)}
}

func (r *Resolved) noteUnresolved(l lookup, failure appsetstatus.State) {
	shown := appsetstatus.Unresolved{URL: redact.URL(l.RepoURL), Reason: failure.Reason, Message: failure.Message}
	if len(r.Unresolved) < maxUnresolvedShown && !slices.Contains(r.Unresolved, shown) {
		r.Unresolved = append(r.Unresolved, shown)
	}
}

type foundHead struct {
	git.Resolution
	// commit is nil unless it is one, and could be read.
	commit *git.Commit
	log    []git.LogEntry
}

func (f foundHead) describe(reference argo.Reference) appsetstatus.Head {
	head := reference.Head(f.Revision)
	head.Ref, head.Default = f.Ref, f.Default
	if f.commit != nil {
		head.Subject, head.Author = f.commit.Subject, f.commit.Author
	}
	return head
}

func (r *Resolved) pinItems(found map[argo.Reference]foundHead) {
	r.contents, r.failures = make(map[string]release.Content, len(r.desired.Items)), map[string]appsetstatus.State{}
	for _, item := range r.desired.Items {
		var content release.Content
		for _, reference := range movingReferences(item) {
			if failure := r.answers[lookup{reference, item.Placement.Project}].failure; failure.IsFalse() {
				r.failures[item.Name] = failure
				break
			}
			head := found[reference]
			content.Pins = append(content.Pins, argo.Pin{Reference: reference, Revision: head.Pin})
			if paths := generatePaths(item.Prepared); paths != nil && head.commit != nil {
				content.Paths = append(content.Paths, make([]string, len(content.Pins)-len(content.Paths))...)
				content.Paths[len(content.Pins)-1] = head.commit.Digest(paths)
			}
		}
		r.contents[item.Name] = content
	}
}

// generatePaths returns all that an Application says its manifests depend on, from the root of a repository.
func generatePaths(app *argo.Application) (paths []string) {
	for written := range strings.SplitSeq(app.Annotations[annotationGeneratePaths], ";") {
		switch written = strings.TrimSpace(written); {
		case written == "":
		case path.IsAbs(written):
			paths = append(paths, path.Clean("."+written))
		default:
			for _, source := range argo.SourcesOf(app.Spec).List {
				paths = append(paths, path.Clean("./"+source.Path+"/"+written))
			}
		}
	}
	return paths
}

package notify

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const (
	shortSHALength = 7
	// hookDelay is ample time for a set's hook to have judged a comparison.
	hookDelay = 10 * time.Second
)

// comparedSource is a source that an Application is to have, and the commit at which Argo CD last compared it.
type comparedSource struct {
	// repository is the host and the path, in lower case.
	repository, targetRevision string
	// commit is empty if there is no comparison of the live spec.
	commit string
}

// comparedSources takes the sources from the template, since a policy or a rollout may keep the live ones behind.
func comparedSources(s *subject) (compared []comparedSource) {
	wanted := cmp.Or(s.item.Rendered, s.live)
	if wanted == nil {
		return nil
	}
	var commits []string
	if s.live != nil {
		if facts := readiness.FactsOf(s.live); facts.Current && !facts.ComparisonFailed {
			commits = facts.Revisions
		}
	}
	facts := readiness.FactsOf(wanted)
	sources := facts.Sources()
	if own := argo.SourcesOf(wanted.Spec); own.Hydrated {
		sources, commits = []argo.Reference{own.List[0].Reference}, dryCommits(s.live, commits)
	}
	for i, source := range sources {
		compared = append(compared, comparedSource{repository: repositoryOf(source.RepoURL), targetRevision: branchName(source.TargetRevision)})
		if len(commits) == len(sources) {
			compared[i].commit = commits[i]
		}
	}
	return compared
}

// dryCommits returns the commit from which the compared one was hydrated, if that is known.
func dryCommits(live *argo.Application, compared []string) []string {
	if len(compared) != 1 || live.Status.Hydration().HydratedSHA != compared[0] {
		return nil
	}
	return []string{live.Status.Hydration().DrySHA}
}

func repositoryOf(repoURL string) string {
	host, name, _ := git.HostAndPath(repoURL) // A malformed URL is no repository that gets statuses.
	return strings.ToLower(host + "/" + name)
}

func branchName(revision string) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(revision, "refs/heads/"), "refs/tags/"), "HEAD")
}

// follows reports whether a source is to move to the commit: it names the commit, its branch or its pull request.
func (c *commitSummary) follows(source comparedSource) bool {
	return c.isNamedBy(source) || slices.ContainsFunc(c.readAt, func(at generate.CommitID) bool {
		branch := branchName(at.Revision)
		if at.RepoURL == "" {
			// Only the name of the repository counts, since the branch may be in a fork.
			name := c.target.Name()
			return (name == "" || strings.EqualFold(name, path.Base(source.repository))) && (source.targetRevision == branch ||
				strings.Contains(source.targetRevision, fmt.Sprintf("pull/%d/", at.Number)) ||
				strings.Contains(source.targetRevision, fmt.Sprintf("merge-requests/%d/", at.Number)))
		}
		if source.repository != repositoryOf(at.RepoURL) {
			return false
		}
		if (branch == "HEAD") == (source.targetRevision == "HEAD") {
			return source.targetRevision == branch
		}
		c.needsDefaultBranch = true
		return c.defaultBranch == branch || c.defaultBranch == source.targetRevision
	})
}

func (c *commitSummary) isNamedBy(source comparedSource) bool {
	return len(source.targetRevision) >= shortSHALength && strings.HasPrefix(c.sha, source.targetRevision)
}

// inheritsBuildFailure reports whether an Application's failure to build was put on an earlier commit, and Argo CD has not
// tried again since this one came. Such a failure does not say which commit it is of.
func (d *decider) inheritsBuildFailure(c *commitSummary, s *subject) bool {
	if !isBuildFailure(s.cause) || s.live == nil {
		return false
	}
	comparedAt := readiness.Seconds(s.live.Status.ReconciledAt)
	if entry := d.sent[c.key]; entry != nil {
		return entry.FailedBefore != 0 && comparedAt <= entry.FailedBefore
	}
	for _, entry := range d.sent {
		if entry.failedByHealth() && slices.Contains(entry.Marks, failureMark(s)) {
			c.failedBefore = max(c.failedBefore, comparedAt)
			return true
		}
	}
	return false
}

// isReadyNow judges the live Application again, since it may have been compared after its entry was made.
func (d *decider) isReadyNow(live *argo.Application) bool {
	when, _ := readiness.ParseWhen(d.set.Annotations[appsetstatus.AnnotationReadyWhen]) // A mistake gives the strictest.
	judgedByHook := d.set.Annotations[appsetstatus.AnnotationApplicationHealth] != "" &&
		d.now.Unix()-readiness.Seconds(live.Status.ReconciledAt) > int64(hookDelay.Seconds())
	return judgedByHook || readiness.Rule{When: when}.Judge(live).IsTrue()
}

package generate

import (
	"encoding/json"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// Commit is one that a git generator read, or the head of a pull request.
type Commit struct {
	SHA string
	// RepoURL, without credentials, is that of a git generator. Otherwise PullRequest is the generator as it ran.
	RepoURL     string
	PullRequest json.RawMessage
	// Scopes are the origins that [Covers] all that came from the commit.
	Scopes []string
}

// commitLog follows the commits of a reading into the rows. It is nil unless the set asks for commit statuses.
type commitLog struct {
	known map[commitKey]*Commit
	// all is in the order of reading, and current has the Git commits of the top-level generator that is running.
	all, current []*Commit
}

type commitKey struct{ sha, repoURL, pullRequest string }

func newCommitLog(request Request) *commitLog {
	if value := request.Set.Annotations[appsetstatus.AnnotationCommitStatus]; value == "" || value == "false" {
		return nil
	}
	return &commitLog{known: map[commitKey]*Commit{}}
}

func (l *commitLog) commit(key commitKey) *Commit {
	if l.known[key] == nil {
		l.known[key] = &Commit{SHA: key.sha, RepoURL: key.repoURL, PullRequest: json.RawMessage(key.pullRequest)}
		l.all = append(l.all, l.known[key])
	}
	return l.known[key]
}

// markCommits is called when a generator has run, whether or not it gave rows.
func (r *reading) markCommits(n *node, rows []Row) {
	var spec gitSpec
	switch {
	case r.commits == nil:
	case n.kind == KindPullRequest:
		for i := range rows {
			if sha, _ := rows[i].Params["head_sha"].(string); sha != "" {
				rows[i].commits = []*Commit{r.commits.commit(commitKey{sha: sha, pullRequest: string(n.body)})}
			}
		}
	case n.kind == KindGit && n.decode(&spec) == nil:
		read := r.checkouts[checkoutKey{n.kind, spec.RepoURL, spec.Revision}]
		if read == nil || read.err != nil {
			return
		}
		commits := []*Commit{r.commits.commit(commitKey{sha: read.tree.Commit(), repoURL: redact.URL(spec.RepoURL)})}
		r.commits.current = append(r.commits.current, commits...)
		for i := range rows {
			rows[i].commits = commits
		}
	}
}

// scope is called with the rows of a top-level generator, which are none if it failed.
func (l *commitLog) scope(n *node, prefix string, rows []Row) {
	if l == nil {
		return
	}
	origins := map[*Commit][]string{}
	for i := range rows {
		for at, commit := range rows[i].commits {
			if !slices.Contains(rows[i].commits[:at], commit) {
				origins[commit] = append(origins[commit], rows[i].Origin)
			}
		}
	}
	for _, commit := range l.current {
		// The rows of a merge do not show which commits overrode them.
		if len(origins[commit]) == len(rows) || n.kind == kindMerge {
			origins[commit] = []string{prefix + string(n.kind)}
		}
	}
	l.current = nil
	for commit, scopes := range origins {
		commit.Scopes = append(commit.Scopes, scopes...)
	}
}

func (l *commitLog) list() (commits []Commit) {
	if l == nil {
		return nil
	}
	for _, commit := range l.all {
		if len(commit.Scopes) > 0 {
			commits = append(commits, *commit)
		}
	}
	return commits
}

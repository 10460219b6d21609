package generate

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// Commit is one that a git generator read, or the head of a pull request.
type Commit struct {
	CommitID
	// Scopes are the origins that [Covers] all that came from the commit.
	Scopes []string
	// Expired says that the pull request has had no push for too long, and so has no rows.
	Expired bool
}

// CommitID says where a commit was read.
type CommitID struct {
	SHA string
	// Revision is what a git generator asked for, or the branch of a pull request.
	Revision string
	// RepoURL, without credentials, is that of a git generator.
	RepoURL string
	// Generator is the JSON of a pullRequest generator as it ran, and Number that of the pull request.
	Generator string
	Number    int
}

// commitLog follows the commits of a reading into the rows. It is nil unless the set asks for commit statuses.
type commitLog struct {
	known map[CommitID]*Commit
	// all is in the order of reading, and current has the Git commits of the top-level generator that is running.
	all, current []*Commit
}

func newCommitLog(request Request) *commitLog {
	if appsetstatus.Reasoned(request.Set.Annotations[appsetstatus.AnnotationCommitStatus]) == "" {
		return nil
	}
	return &commitLog{known: map[CommitID]*Commit{}}
}

func (l *commitLog) commit(key CommitID) *Commit {
	if l.known[key] == nil {
		l.known[key] = &Commit{CommitID: key}
		l.all = append(l.all, l.known[key])
	}
	return l.known[key]
}

// mark is called when a git generator has run, whether or not it gave rows.
func (l *commitLog) mark(read *checkout, rows []Row) {
	if l == nil || read == nil || read.err != nil {
		return
	}
	commits := []*Commit{l.commit(CommitID{SHA: read.tree.Commit(), Revision: read.request.Revision, RepoURL: redact.URL(read.request.URL)})}
	l.current = append(l.current, commits...)
	for i := range rows {
		rows[i].commits = commits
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

// list puts the expired pull requests last, where a limit on statuses drops them first.
func (l *commitLog) list() []Commit {
	if l == nil {
		return nil
	}
	var commits, expired []Commit
	for _, commit := range l.all {
		if len(commit.Scopes) > 0 {
			commits = append(commits, *commit)
		} else if commit.Expired {
			expired = append(expired, *commit)
		}
	}
	return append(commits, expired...)
}

package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const (
	maxCommits   = 1000
	commitPrefix = "commit "
)

// fileInOrigin finds the path in the origin of a row from a Git file, unless that had to be quoted.
var fileInOrigin = regexp.MustCompile(`\bgit\.files\[([^"\]]+)\]`)

// commitStatus is one that is to be set.
type commitStatus struct {
	target scm.StatusTarget
	status scm.CommitStatus
}

// tally sums up the entries that came from one commit.
type tally struct {
	key    string
	target scm.StatusTarget
	sha    string

	total, ready, failed int
	// first is the failure to show.
	first *subject
	// last keeps an entry that two scopes cover from being counted twice.
	last *appsetstatus.Entry
}

func (v *view) decideCommits() {
	tallies, byScope := v.tallies()
	if len(tallies) > 0 {
		v.count(byScope)
	}
	current := map[string]bool{}
	for _, t := range tallies {
		current[t.key] = true
		if t.total > 0 {
			v.decideCommit(t)
		}
	}
	// A source that is down names no commit, and may name the same one afterwards.
	if reason, _ := v.desired.SourceFailure(); reason.Transient() && len(v.told) < maxCommits {
		return
	}
	for key := range v.told {
		if strings.HasPrefix(key, commitPrefix) && !current[key] {
			v.note(key, nil, nil)
		}
	}
}

func (v *view) tallies() (tallies []*tally, byScope map[string][]*tally) {
	value := v.set.Annotations[appsetstatus.AnnotationCommitStatus]
	if value == "" || value == "false" {
		return nil, nil
	}
	access, err := scm.ParseStatusAccess(value)
	if err != nil {
		v.complain("%s: %v", appsetstatus.AnnotationCommitStatus, err)
		return nil, nil
	}
	byKey := map[string]*tally{}
	byScope = map[string][]*tally{}
	for _, commit := range v.desired.Commits {
		target, err := targetOf(access, commit)
		if err != nil {
			v.complain("%s: %v", appsetstatus.AnnotationCommitStatus, err)
			continue
		}
		key := commitPrefix + digest(target.Repository()) + " " + commit.SHA[:min(len(commit.SHA), 12)]
		if byKey[key] == nil && len(tallies) == maxCommits {
			v.complain("the set reads more than %d commits, and the rest get no status", maxCommits)
			break
		}
		if byKey[key] == nil {
			byKey[key] = &tally{key: key, target: target, sha: commit.SHA}
			tallies = append(tallies, byKey[key])
		}
		for _, scope := range commit.Scopes {
			byScope[scope] = append(byScope[scope], byKey[key])
		}
	}
	return tallies, byScope
}

func targetOf(access scm.StatusAccess, commit generate.Commit) (scm.StatusTarget, error) {
	if commit.RepoURL != "" {
		return access.ForRepository(commit.RepoURL)
	}
	return access.ForPullRequests(commit.PullRequest)
}

func (v *view) count(byScope map[string][]*tally) {
	failed := map[*appsetstatus.Entry]*subject{}
	for _, s := range v.subjects(v.failed(), counts) {
		failed[s.Entry] = s
	}
	for i := range v.status.Applications {
		entry := &v.status.Applications[i]
		for scope := range scopesOf(entry.Origin) {
			for _, t := range byScope[scope] {
				if t.last != entry && counts(entry) {
					t.last = entry
					v.countIn(t, failed[entry])
				}
			}
		}
	}
}

// countIn counts the tally's last entry. failure is nil unless that has failed.
func (v *view) countIn(t *tally, failure *subject) {
	t.total++
	if t.last.Cause().State().IsTrue() {
		t.ready++
	}
	if failure == nil || !v.stalls(failure) {
		return
	}
	t.failed++
	// A commit is likelier to have broken a file than an Application's health.
	if t.first == nil || ofHealth(t.first) && !ofHealth(failure) {
		t.first = failure
	}
}

func ofHealth(s *subject) bool { return s.cause.Type == string(appsetstatus.Ready) }

func (v *view) decideCommit(t *tally) {
	status := scm.CommitStatus{SHA: t.sha, Name: "appsetstatus/" + v.set.Namespace + "/" + v.set.Name, Link: v.settings.link(v.set)}
	next, before := &memo{}, cmp.Or(v.told[t.key], &memo{})
	switch failure := cmp.Or(t.first, v.faultOfSet()); {
	case failure != nil:
		status.State = scm.CommitFailure
		status.Description = v.settings.redact(v.describe(failure, t.failed))
		next.Failures = []toldFailure{{cause: cause{appsetstatus.Stage(failure.cause.Type), failure.cause.Reason}}}
		next.Marks = []string{digest(failure.Name, messageDigest(failure.cause))}
	case t.ready == t.total:
		status.State = scm.CommitSuccess
		status.Description = fmt.Sprintf("%d of %d Applications ready", t.ready, t.total)
	case before.State == scm.CommitSuccess || len(before.Failures) > 0 && before.Failures[0].Stage == appsetstatus.Ready:
		// Health comes and goes, and a provider takes only so many statuses on one commit.
		return
	default:
		status.State = scm.CommitPending
		status.Description = "Waiting for the Applications to be ready"
	}
	next.State = status.State
	sameHealth := next.State == scm.CommitFailure && before.State == scm.CommitFailure &&
		next.Failures[0].Stage == appsetstatus.Ready && before.Failures[0].Stage == appsetstatus.Ready
	if !next.equal(before) && !sameHealth {
		v.changes = append(v.changes, change{key: t.key, memo: next, commit: &commitStatus{t.target, status}})
	}
}

// describe starts with the place, since a provider cuts the end off.
func (v *view) describe(failure *subject, count int) string {
	item := failure.item
	if hiding := v.hiding(failure.Origin); item == noItem && hiding != nil {
		item = hiding
	}
	text, where := failure.cause.Message, failure.Name
	if file := fileInOrigin.FindStringSubmatch(failure.Origin); file != nil && !ofHealth(failure) {
		where = file[1]
	}
	if at := item.FailurePlace; at.File != "" {
		where = at.File
		text = strings.TrimPrefix(text, at.File+": ")
		if at.Line > 0 {
			where += fmt.Sprintf(":%d", at.Line)
			text = strings.TrimPrefix(text, fmt.Sprintf("line %d: ", at.Line))
		}
	}
	return strings.Trim(phrase.AndMore([]string{where}, count)+": "+string(failure.cause.Reason)+": "+text, ": ")
}

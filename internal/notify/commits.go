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

// commitSummary sums up the entries that came from one commit.
type commitSummary struct {
	key    string
	target scm.StatusTarget
	sha    string

	total, ready, failed int
	// first is the failure to show.
	first *subject
	// last keeps an entry that two scopes cover from being counted twice.
	last *appsetstatus.Entry
}

func (d *decider) decideCommits() {
	summaries, byScope := d.summaries()
	if len(summaries) > 0 {
		d.count(byScope)
	}
	current := map[string]bool{}
	for _, t := range summaries {
		current[t.key] = true
		if t.total > 0 {
			d.decideCommit(t)
		}
	}
	// A source that is down names no commit, and may name the same one afterwards.
	if reason, _ := d.desired.SourceFailure(); reason.Transient() && len(d.sent) < maxCommits {
		return
	}
	for key := range d.sent {
		if strings.HasPrefix(key, commitPrefix) && !current[key] {
			d.addChange(key, nil, nil)
		}
	}
}

func (d *decider) summaries() (summaries []*commitSummary, byScope map[string][]*commitSummary) {
	value := d.set.Annotations[appsetstatus.AnnotationCommitStatus]
	if value == "" || value == "false" {
		return nil, nil
	}
	access, err := scm.ParseStatusAccess(value)
	if err != nil {
		d.addProblem("%s: %v", appsetstatus.AnnotationCommitStatus, err)
		return nil, nil
	}
	byKey := map[string]*commitSummary{}
	byScope = map[string][]*commitSummary{}
	for _, commit := range d.desired.Commits {
		target, err := targetOf(access, commit)
		if err != nil {
			d.addProblem("%s: %v", appsetstatus.AnnotationCommitStatus, err)
			continue
		}
		key := commitPrefix + digest(target.Repository()) + " " + commit.SHA[:min(len(commit.SHA), 12)]
		if byKey[key] == nil && len(summaries) == maxCommits {
			d.addProblem("the set reads more than %d commits, and the rest get no status", maxCommits)
			break
		}
		if byKey[key] == nil {
			byKey[key] = &commitSummary{key: key, target: target, sha: commit.SHA}
			summaries = append(summaries, byKey[key])
		}
		for _, scope := range commit.Scopes {
			byScope[scope] = append(byScope[scope], byKey[key])
		}
	}
	return summaries, byScope
}

func targetOf(access scm.StatusAccess, commit generate.Commit) (scm.StatusTarget, error) {
	if commit.RepoURL != "" {
		return access.ForRepository(commit.RepoURL)
	}
	return access.ForPullRequests(commit.PullRequest)
}

func (d *decider) count(byScope map[string][]*commitSummary) {
	failed := map[*appsetstatus.Entry]*subject{}
	for _, s := range d.subjects(d.failed(), countsInVerdict) {
		failed[s.Entry] = s
	}
	for i := range d.status.Applications {
		entry := &d.status.Applications[i]
		for scope := range scopesOf(entry.Origin) {
			for _, t := range byScope[scope] {
				if t.last != entry && countsInVerdict(entry) {
					t.last = entry
					d.countEntry(t, failed[entry])
				}
			}
		}
	}
}

// countEntry counts the tally's last entry. failure is nil unless that has failed.
func (d *decider) countEntry(t *commitSummary, failure *subject) {
	t.total++
	if t.last.Cause().State().IsTrue() {
		t.ready++
	}
	if failure == nil || !d.isReportable(failure) {
		return
	}
	t.failed++
	// A commit is likelier to have broken a file than an Application's health.
	if t.first == nil || isHealthFailure(t.first) && !isHealthFailure(failure) {
		t.first = failure
	}
}

func isHealthFailure(s *subject) bool { return s.cause.Type == string(appsetstatus.Ready) }

func (d *decider) decideCommit(t *commitSummary) {
	status := scm.CommitStatus{SHA: t.sha, Name: "appsetstatus/" + d.set.Namespace + "/" + d.set.Name, Link: d.settings.link(d.set)}
	next, before := &recordEntry{}, cmp.Or(d.sent[t.key], &recordEntry{})
	switch failure := cmp.Or(t.first, d.setLevelFailure()); {
	case failure != nil:
		status.State = scm.CommitFailure
		status.Description = d.settings.redact(d.describe(failure, t.failed))
		next.Failures = []sentFailure{{cause: cause{appsetstatus.Stage(failure.cause.Type), failure.cause.Reason}}}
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
		d.changes = append(d.changes, change{key: t.key, next: next, commit: &commitStatus{t.target, status}})
	}
}

// describe starts with the place, since a provider cuts the end off.
func (d *decider) describe(failure *subject, count int) string {
	item := failure.item
	if hidingFailure := d.hidingFailure(failure.Origin); item == noItem && hidingFailure != nil {
		item = hidingFailure
	}
	text, where := failure.cause.Message, failure.Name
	if file := fileInOrigin.FindStringSubmatch(failure.Origin); file != nil && !isHealthFailure(failure) {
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

package notify

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const (
	maxCommits          = 1000
	commitPrefix        = "commit "
	defaultBranchSuffix = " default branch"
	// comparisonPoll is how often to look for a comparison at a new commit, which need not change a set's status.
	comparisonPoll = 2 * time.Second
)

// commitStatus is one that is to be set.
type commitStatus struct {
	target scm.StatusTarget
	// status is zero in a request for the repository's default branch.
	status scm.CommitStatus
}

// commitSummary sums up the entries that came from one commit, or follow its branch.
type commitSummary struct {
	key, sha string
	target   scm.StatusTarget
	readAt   []generate.CommitID
	expired  bool
	// publishDetails says that a public repository gets what a private one does.
	publishDetails bool
	// defaultBranch is asked for only where it is needed to tell whether HEAD and a branch are the same.
	defaultBranch      string
	needsDefaultBranch bool

	total, ready, failed int
	// failure is the one to show, and linked the entry whose URL is.
	failure, linked *subject
	// failedBefore is [recordEntry.FailedBefore] for a commit without an entry.
	failedBefore int64
	// waves says of each wave whether it is ready.
	waves map[int]bool
}

func (d *decider) decideCommits() {
	summaries := d.summarizeCommits()
	current, readyHeads := map[string]bool{}, map[string]*commitSummary{}
	setFailure := d.setLevelFailure()
	for _, c := range summaries {
		branchKey := c.key + defaultBranchSuffix
		current[c.key], current[branchKey] = true, true
		readyHeads[c.branch()] = nil
		switch {
		case c.needsDefaultBranch && c.defaultBranch == "":
			d.changes = append(d.changes, change{key: branchKey, commit: &commitStatus{target: c.target}})
		case c.expired:
			d.decideExpiry(c)
		case c.total > 0:
			if c.failure = cmp.Or(c.failure, setFailure); c.isReady() {
				readyHeads[c.branch()] = c
			}
			d.decideCommit(c)
		}
	}
	// A source that is down names no commit, and may name the same one afterwards.
	reason, _ := d.desired.SourceFailure()
	for _, key := range slices.Sorted(maps.Keys(d.sent)) {
		if !strings.HasPrefix(key, commitPrefix) || current[key] {
			continue
		}
		entry := d.sent[key]
		head, followed := readyHeads[entry.Branch]
		switch superseded := followed && entry.Branch != ""; {
		case superseded && head != nil:
			status := scm.CommitStatus{SHA: entry.SHA, State: scm.CommitSuccess, IfAncestorOf: head.sha}
			status.Description = "Ready at the later commit " + head.sha[:min(len(head.sha), shortSHALength)]
			d.addStatus(key, nil, head, status)
		case !superseded && !reason.Transient() || len(d.sent) > maxCommits:
			d.addChange(key, nil, nil)
		}
	}
}

func (c *commitSummary) isReady() bool { return c.failure == nil && c.ready == c.total }

// branch identifies the branch of a git generator's commit. It is empty for a pull request.
func (c *commitSummary) branch() string {
	if at := c.readAt[0]; at.RepoURL != "" {
		return digest(c.target.ID(), branchName(at.Revision))
	}
	return ""
}

// summarizeCommits returns nothing unless the set asks for statuses.
func (d *decider) summarizeCommits() (summaries []*commitSummary) {
	value := appsetstatus.Reasoned(d.set.Annotations[appsetstatus.AnnotationCommitStatus])
	if value == "" {
		return nil
	}
	access, err := scm.ParseStatusAccess(value)
	if err != nil {
		d.addProblem("%s: %v", appsetstatus.AnnotationCommitStatus, err)
		return nil
	}
	byKey := map[string]*commitSummary{}
	byScope, byRepository := map[string][]*commitSummary{}, map[string][]*commitSummary{}
	for _, commit := range d.desired.Commits {
		target, err := targetOf(access, commit)
		if err != nil {
			d.addProblem("%s: %v", appsetstatus.AnnotationCommitStatus, err)
			continue
		}
		key := commitPrefix + digest(target.ID()) + " " + commit.SHA[:min(len(commit.SHA), 12)]
		c := byKey[key]
		if c == nil && len(summaries) == maxCommits {
			d.addProblem("the set reads more than %d commits, and the rest get no status", maxCommits)
			break
		}
		if c == nil {
			c = &commitSummary{key: key, sha: commit.SHA, target: target, expired: true, publishDetails: access.PublishDetails, waves: map[int]bool{}}
			if known := d.sent[key+defaultBranchSuffix]; known != nil {
				c.defaultBranch = known.DefaultBranch
			}
			byKey[key], summaries = c, append(summaries, c)
		}
		c.readAt = append(c.readAt, commit.CommitID)
		c.expired = c.expired && commit.Expired
		for _, scope := range commit.Scopes {
			byScope[scope] = append(byScope[scope], c)
		}
		if commit.RepoURL != "" {
			byRepository[repositoryOf(commit.RepoURL)] = append(byRepository[repositoryOf(commit.RepoURL)], c)
		}
	}
	if len(summaries) > 0 {
		d.countEntries(byScope, byRepository)
	}
	return summaries
}

func targetOf(access scm.StatusAccess, commit generate.Commit) (scm.StatusTarget, error) {
	if commit.RepoURL != "" {
		return access.ForRepository(commit.RepoURL)
	}
	return access.ForPullRequest([]byte(commit.Generator), commit.Number)
}

func (d *decider) countEntries(byScope, byRepository map[string][]*commitSummary) {
	for _, s := range d.subjects(d.status.Applications, (*appsetstatus.Entry).Counts) {
		sources, concerned := comparedSources(s), map[*commitSummary]bool{}
		for scope := range generate.ScopesOf(s.Origin) {
			for _, c := range byScope[scope] {
				concerned[c] = true
			}
		}
		for _, source := range sources {
			for _, c := range byRepository[source.repository] {
				if c.follows(source) {
					concerned[c] = true
				}
			}
		}
		for c := range concerned {
			d.countEntry(c, s, sources)
		}
	}
}

func (d *decider) countEntry(c *commitSummary, s *subject, sources []comparedSource) {
	follows := slices.ContainsFunc(sources, c.follows)
	behind := slices.ContainsFunc(sources, func(source comparedSource) bool { return source.commit != c.sha && c.follows(source) })
	state := s.cause.State()
	// A pin stays behind where a commit changes nothing, and an entry is ready only at the newest release.
	if state.IsTrue() && s.Rollout != nil && s.Rollout.Release > 0 {
		behind = behind && !slices.ContainsFunc(d.status.Heads, func(head appsetstatus.Head) bool { return head.Revision == c.sha })
	}
	ready := state.IsTrue() && !behind && (!follows || d.isReadyNow(s.live))
	if !ready && (behind || state.IsTrue()) && d.stateSent(c) != scm.CommitSuccess {
		d.recheckAt = schedule.Earliest(d.recheckAt, d.now.Add(comparisonPoll))
	}
	if c.total++; ready {
		c.ready++
	}
	if s.Rollout != nil && s.Rollout.Wave != nil {
		othersReady, seen := c.waves[*s.Rollout.Wave]
		c.waves[*s.Rollout.Wave] = ready && (othersReady || !seen)
	}
	if urlOf(s) != "" && (c.linked == nil || s.Name < c.linked.Name) {
		c.linked = s
	}
	// A failure at an earlier commit is not this one's, which may be the fix.
	inherited := behind && (state.Reason == appsetstatus.ReasonDegraded || state.Reason == appsetstatus.ReasonSyncFailed ||
		!slices.ContainsFunc(sources, c.isNamedBy) && d.inheritsBuildFailure(c, s))
	if !state.IsFalse() || inherited {
		return
	}
	if isBuildFailure(s.cause) && d.stateSent(c) != scm.CommitSuccess || d.isReportable(s) {
		c.failed++
		// A commit is likelier to have broken a file than an Application's health.
		if c.failure == nil || isHealthFailure(c.failure) && !isHealthFailure(s) {
			c.failure = s
		}
	}
}

func (d *decider) stateSent(c *commitSummary) scm.CommitState {
	return cmp.Or(d.sent[c.key], &recordEntry{}).State
}

func failureMark(s *subject) string { return digest(s.Name, messageDigest(s.cause)) }

func isHealthFailure(s *subject) bool { return s.cause.Type == string(appsetstatus.Ready) }

func (m *recordEntry) failedByHealth() bool {
	return m.State == scm.CommitFailure && len(m.Failures) > 0 && m.Failures[0].Stage == appsetstatus.Ready
}

func (d *decider) decideCommit(c *commitSummary) {
	before := d.sent[c.key]
	if before == nil || before.Expired {
		before = &recordEntry{}
	}
	status, next := scm.CommitStatus{SHA: c.sha}, &recordEntry{}
	if status.Link = d.previewLink(c); status.Link != "" {
		next.Link = digest(status.Link)
	}
	switch {
	case c.failure != nil:
		next.State = scm.CommitFailure
		next.Failures = []sentFailure{{cause: cause{appsetstatus.Stage(c.failure.cause.Type), c.failure.cause.Reason}}}
		next.Marks = []string{failureMark(c.failure)}
		status.Description, status.PrivateDescription = d.describeFailure(c.failure, c.failed)
	case c.isReady():
		next.State = scm.CommitSuccess
		status.Description = strconv.Itoa(c.ready) + " of " + strconv.Itoa(c.total) + " Applications ready"
	case before.State == scm.CommitSuccess || before.failedByHealth():
		return // Health comes and goes, and a provider takes only so many statuses on one commit.
	default:
		next.State, next.FailedBefore = scm.CommitPending, max(before.FailedBefore, c.failedBefore)
		if next.Branch = c.branch(); next.Branch != "" {
			next.SHA = c.sha
		}
		if next.Count, status.Description = describeProgress(c.waves); next.Count < before.Count {
			return // An earlier wave's health is no news either.
		}
	}
	if status.State = next.State; !next.equal(before) && (!next.failedByHealth() || !before.failedByHealth()) {
		d.addStatus(c.key, next, c, status)
	}
}

// decideExpiry keeps the state that the commit had, so that an expiry neither blocks nor allows a merge. It waits until
// the Applications are gone, which a hold or a policy may prevent.
func (d *decider) decideExpiry(c *commitSummary) {
	origin := "pullRequest[" + strconv.Itoa(c.readAt[0].Number) + "]"
	remains := func(entry appsetstatus.Entry) bool {
		return strings.Contains(entry.Origin, origin) && d.desired.Item(entry.Name) == nil
	}
	next := &recordEntry{State: cmp.Or(d.stateSent(c), scm.CommitPending), Expired: true}
	if next.equal(d.sent[c.key]) || slices.ContainsFunc(d.status.Applications, remains) {
		return
	}
	after := strings.TrimSpace(d.set.Annotations[appsetstatus.AnnotationExpireAfter])
	d.addStatus(c.key, next, c, scm.CommitStatus{
		SHA: c.sha, State: next.State, Description: "The preview expired after " + after + " without a push. The next push brings it back",
	})
}

func (d *decider) addStatus(key string, next *recordEntry, c *commitSummary, status scm.CommitStatus) {
	status.Name = "appsetstatus/" + d.set.Namespace + "/" + d.set.Name
	if status.Link == "" {
		status.PrivateLink = d.settings.link(d.set, "")
	}
	if c.publishDetails {
		status = status.WithDetails()
	}
	d.changes = append(d.changes, change{key: key, next: next, commit: &commitStatus{c.target, status}})
}

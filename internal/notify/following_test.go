package notify

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

const (
	configURL = "https://git.example.com/shop/config"
	green     = " success: 1 of 1 Applications ready"
)

func specOf(repoURL, revision string) []byte {
	return fmt.Appendf(nil, `{"source": {"repoURL": %q, "targetRevision": %q}}`, repoURL, revision)
}

// compared gives the item a spec, and a live Application that is Synced and Healthy at a commit.
func (s *story) compared(item pipeline.Item, spec []byte, sha string) pipeline.Item {
	live := s.own(item.Name, nil)
	item.Rendered.Spec, live.Spec = spec, spec
	live.Status = argo.ApplicationStatus{Health: argo.Health{Status: "Healthy"}, Sync: argo.SyncStatus{Status: "Synced", Revision: sha, ComparedTo: spec}}
	return item
}

func TestWhichApplicationsACommitWaitsFor(t *testing.T) {
	const sha = "0123456789abcdef"
	pull := []generate.Commit{{
		CommitID: generate.CommitID{SHA: sha, Revision: "fix", Number: 7, Generator: cartPullRequests}, Scopes: []string{"generators[0].git"},
	}}
	for _, test := range []struct {
		commits           []generate.Commit
		repoURL, revision string
		waits             bool
	}{
		{gitCommit(sha, "main"), configURL, "main", true},
		{gitCommit(sha, "main"), "ssh://git@git.example.com/Shop/config.git", "refs/heads/main", true},
		{gitCommit(sha, "HEAD"), configURL, "", true},
		{gitCommit(sha, "HEAD"), configURL, "trunk", true},
		{gitCommit(sha, "trunk"), configURL, "HEAD", true},
		{gitCommit(sha, "HEAD"), configURL, "main", false},
		{gitCommit(sha, "main"), configURL, "HEAD", false},
		{gitCommit(sha, "main"), configURL, "v1.2.3", false},
		{gitCommit(sha, "main"), configURL + "-other", "main", false},
		{pull, "https://github.com/fork/cart", "fix", true},
		{pull, "https://github.com/shop/cart", sha[:8], true},
		{pull, "https://github.com/shop/cart", "refs/pull/7/head", true},
		{pull, "https://github.com/shop/cart", "main", false},
		{pull, "https://github.com/shop/charts", "fix", false},
	} {
		t.Run(fmt.Sprint(test.commits[0].Revision, " ", test.repoURL, " ", test.revision), func(t *testing.T) {
			s, spec := commitStory(t, giteaAccess), specOf(test.repoURL, test.revision)
			s.commits = test.commits
			at := "earlier"
			if test.waits {
				s.expect(rows(s.compared(ready("ledger", "books"), spec, at)), sha+waiting)
				assert.NotZero(t, s.last.recheckAt)
				at = sha
			}
			s.expect(rows(s.compared(ready("ledger", "books"), spec, at)), sha+green)
			assert.Zero(t, s.last.recheckAt)
		})
	}
}

func TestWhatLooksReadyAtACommitAndIsNot(t *testing.T) {
	spec := specOf(configURL, "main")
	for name, spoil := range map[string]func(*story, *pipeline.Item){
		"its entry is older than the comparison": func(s *story, _ *pipeline.Item) { s.live["ledger"].Status.Sync.Status = "OutOfSync" },
		"another spec was compared":              func(s *story, _ *pipeline.Item) { s.live["ledger"].Status.Sync.ComparedTo = specOf(configURL, "old") },
		"the set asks only that it is applied": func(s *story, _ *pipeline.Item) {
			s.set.Annotations[appsetstatus.AnnotationReadyWhen] = "applied"
			s.live["ledger"].Status.Conditions = []argo.ApplicationCondition{{Type: "ComparisonError"}}
		},
		"a policy keeps it on another branch": func(s *story, item *pipeline.Item) {
			s.compared(*item, specOf(configURL, "old"), "bbb")
			item.Rendered.Spec = spec
		},
		"one of its sources is behind": func(s *story, item *pipeline.Item) {
			s.compared(*item, fmt.Appendf(nil, `{"sources": [{"repoURL": %q, "targetRevision": "v1"}, {"repoURL": %[1]q, "targetRevision": "main"}]}`, configURL), "")
			s.live["ledger"].Status.Sync.Revisions = []string{"aaa", "earlier"}
		},
		"another generator's Application is behind": func(s *story, item *pipeline.Item) {
			item.Origin, s.live["ledger"].Status.Sync.Revision = "generators[1].list.elements[0]", "earlier"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := commitStory(t, giteaAccess)
			s.commits = gitCommit("aaa", "main")
			item := s.compared(ready("ledger", "books"), spec, "aaa")
			spoil(s, &item)
			s.expect(rows(item, ready("tax", "books")), "aaa"+waiting)
		})
	}
}

func TestAHydratedApplicationFollowsItsDrySource(t *testing.T) {
	hydrator := fmt.Sprintf(`{"drySource": {"repoURL": %q, "targetRevision": "main"}, "syncSource": {"targetBranch": "prod"}}`, configURL)
	s := commitStory(t, giteaAccess)
	s.commits = gitCommit("aaa", "main")
	hydrated := func(from, to string) []pipeline.Item {
		item := s.compared(ready("ledger", "books"), []byte(`{"sourceHydrator": `+hydrator+`}`), "hydrated")
		s.live["ledger"].Status.Sync.ComparedTo = specOf(configURL, "prod")
		s.live["ledger"].Status.SourceHydrator = fmt.Appendf(nil, `{"lastSuccessfulOperation": {"drySHA": %q, "hydratedSHA": %q, "sourceHydrator": %s}}`, from, to, hydrator)
		return rows(item)
	}
	s.expect(hydrated("earlier", "hydrated"), "aaa"+waiting)
	s.expect(hydrated("aaa", "not yet compared"))
	s.expect(hydrated("aaa", "hydrated"), "aaa"+green)
}

func TestALaterCommitEndsTheWaitOfEarlierOnes(t *testing.T) {
	s, spec := commitStory(t, giteaAccess), specOf(configURL, "main")
	step := func(head string, item pipeline.Item, comparedAt string, want ...string) {
		t.Helper()
		s.commits = gitCommit(head, "main")
		s.expect(rows(s.compared(item, spec, comparedAt)), want...)
	}
	step("aaa", degraded("ledger", "books", "crashes"), "aaa", "aaa failure: Degraded in ledger: crashes")
	step("bbb", degraded("ledger", "books", "crashes"), "aaa", "bbb"+waiting)
	step("ccc", progressing("ledger", "books"), "ccc", "ccc"+waiting)
	step("ccc", ready("ledger", "books"), "ccc", "ccc"+green, "bbb success: Ready at the later commit ccc")
	assert.Equal(t, "ccc", s.lastStatus.IfAncestorOf)
	assert.Len(t, s.sent, 1)
}

func TestAFixIsNotBlamedForTheBuildThatItMends(t *testing.T) {
	s := commitStory(t, giteaAccess)
	broken := func(head string, comparedAt int64, want ...string) {
		t.Helper()
		s.commits = gitCommit(head, "main")
		item := row("ledger", "books", appsetstatus.Ready, appsetstatus.Failed("ComparisonError", "failed to generate manifest"))
		item = s.compared(item, specOf(configURL, "main"), "main")
		s.live["ledger"].Status.ReconciledAt = new(metav1.Unix(comparedAt, 0))
		s.expect(rows(item), want...)
	}
	const failure = " failure: ComparisonError in ledger: failed to generate manifest"
	broken("aaa", 100, "aaa"+failure)
	broken("bbb", 100, "bbb"+waiting)
	broken("bbb", 101, "bbb"+failure)
}

func TestACommitSaysWhichWaveItHasReached(t *testing.T) {
	s := commitStory(t, giteaAccess)
	s.commits = gitCommit("aaa", "main")
	waves := func(items ...pipeline.Item) []pipeline.Item {
		for i := range items {
			items[i].Rollout = &appsetstatus.Rollout{Wave: new(10 * i)}
		}
		return items
	}
	at := func(name, sha string) pipeline.Item {
		return s.compared(ready(name, "books"), specOf(configURL, "main"), sha)
	}
	s.expect(waves(at("staging", "earlier"), at("prod", "earlier")), "aaa pending: Reached wave 0 (1 of 2)")
	s.expect(waves(at("staging", "aaa"), at("prod", "earlier")), "aaa pending: Reached wave 10 (2 of 2)")
	s.expect(waves(progressing("staging", "books"), at("prod", "earlier")))
	s.expect(waves(at("staging", "aaa"), at("prod", "aaa")), "aaa success: 2 of 2 Applications ready")
}

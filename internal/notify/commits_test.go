package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/place"
)

const waiting = " pending: Waiting for the Applications to be ready"

func commitStory(t *testing.T, annotation string) *story {
	s := newStory(t)
	s.settings.exists = false // So there are no messages.
	s.set.Annotations = map[string]string{appsetstatus.AnnotationCommitStatus: annotation}
	return s
}

func TestTheStatusOfAGitCommit(t *testing.T) {
	s := commitStory(t, "gitea: {api: 'https://git.example.com', tokenRef: {secretName: a, key: b}}")
	read := func(sha string) {
		s.commits = []generate.Commit{{SHA: sha, RepoURL: "git@git.example.com:shop/config.git", Scopes: []string{"generators[0].git"}}}
	}
	elsewhere := misspelt("other", "web", "a")
	elsewhere.Origin = "generators[1].list.elements[0]"

	read("aaa")
	s.expect(rows(progressing("ledger", "books"), elsewhere), "aaa"+waiting)
	s.expect(rows(degraded("ledger", "books", "token "+token)), "aaa failure: ledger: Degraded: token ***")
	s.expect(rows(progressing("ledger", "books")))
	s.expect(rows(progressing("ledger", "books"), degraded("tax", "books", "")))
	s.expect(rows(ready("ledger", "books"), elsewhere), "aaa success: 1 of 1 Applications ready")
	s.expect(rows(progressing("ledger", "books")))
	s.commits = nil
	s.expect(rows(gitDown()))
	read("aaa")
	s.expect(rows(ready("ledger", "books")))

	read("bbb")
	garbled := ungenerated(fileOrigin("tax"), appsetstatus.ReasonInvalidParameters)
	garbled.FailurePlace = place.Place{File: "tax.yaml", Line: 6}
	s.expect(rows(degraded("cart", "web", ""), garbled), "bbb failure: tax.yaml:6 and 1 more: InvalidParameters: no rows")
	read("ccc")
	s.expect(rows(misspelt("ledger", "books", "dir")), "ccc failure: ledger.yaml: MissingParameter: no parameter dir")
	s.expect(rows(progressing("ledger", "books")), "ccc"+waiting)
	assert.Len(t, s.sent, 1, "the commits that are no longer read are forgotten")
}

func TestEachPullRequestHasItsOwnStatus(t *testing.T) {
	s := commitStory(t, "true")
	of := func(number string, item pipeline.Item) pipeline.Item {
		item.Origin = "generators[0].matrix.pullRequest[" + number + "] + clusters[" + item.Name + "]"
		return item
	}
	for _, number := range []string{"1", "12"} {
		s.commits = append(s.commits, generate.Commit{
			SHA: "sha" + number, PullRequest: []byte(`{"github": {"owner": "shop", "repo": "cart"}}`), Scopes: []string{"generators[0].matrix.pullRequest[" + number + "]"},
		})
	}
	absent := row("c", "web", appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonProjectNotFound, "no project"))
	items := rows(of("1", ready("a", "web")), of("12", ready("b", "web")), of("12", absent))
	s.expect(items, "sha1 success: 1 of 1 Applications ready", "sha12"+waiting)
	s.now = s.now.Add(stallAfter)
	s.expect(items, "sha12 failure: c: ProjectNotFound: no project")
}

func TestACommitThatCannotGetAStatusIsNamed(t *testing.T) {
	for annotation, problem := range map[string]string{
		"true":                        "name the provider and a token",
		"github: {}":                  "is not on api.github.com",
		"gitea: {token: hunter2hunt}": `it must be "true", or one of`,
	} {
		s := commitStory(t, annotation)
		s.commits = []generate.Commit{{SHA: "aaa", RepoURL: "https://git.example.com/shop/config", Scopes: []string{"generators[0].git"}}}
		s.expect(rows(ready("ledger", "books")))
		if assert.Len(t, s.last.problems, 1, annotation) {
			assert.Contains(t, s.last.problems[0], problem)
			assert.NotContains(t, s.last.problems[0], "hunter2")
		}
	}
}

package notify

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

const cartPullRequests = `{"github": {"owner": "shop", "repo": "cart"}}`

const waiting = " pending: Waiting for the Applications to be ready"

const giteaAccess = "gitea: {api: 'https://git.example.com', tokenRef: {secretName: a, key: b}}"

func gitCommit(sha, revision string) []generate.Commit {
	id := generate.CommitID{SHA: sha, Revision: revision, RepoURL: "git@git.example.com:shop/config.git"}
	return []generate.Commit{{CommitID: id, Scopes: []string{"generators[0].git"}}}
}

func commitStory(t *testing.T, annotation string) *story {
	s := newStory(t)
	s.settings.exists = false // So there are no messages.
	s.set.Annotations = map[string]string{appsetstatus.AnnotationCommitStatus: annotation}
	return s
}

func TestTheStatusOfAGitCommit(t *testing.T) {
	s := commitStory(t, giteaAccess)
	read := func(sha string) {
		s.commits = gitCommit(sha, "main")
	}
	elsewhere := misspelt("other", "web", "a")
	elsewhere.Origin = "generators[1].list.elements[0]"

	read("aaa")
	s.expect(rows(progressing("ledger", "books"), elsewhere), "aaa"+waiting)
	s.expect(rows(degraded("ledger", "books", "token "+token)), "aaa failure: Degraded in ledger: token ***")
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
	garbled.FailurePlace = fieldpath.Place{File: "tax.yaml", Line: 6}
	s.expect(rows(degraded("cart", "web", ""), garbled), "bbb failure: InvalidParameters in tax.yaml:6 and 1 more: no rows")
	read("ccc")
	s.expect(rows(misspelt("ledger", "books", "dir")), "ccc failure: MissingParameter in ledger.yaml: no parameter dir")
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
			CommitID: generate.CommitID{SHA: "sha" + number, Generator: cartPullRequests}, Scopes: []string{"generators[0].matrix.pullRequest[" + number + "]"},
		})
	}
	absent := row("c", "web", appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonProjectNotFound, "no project"))
	items := rows(of("1", ready("a", "web")), of("12", ready("b", "web")), of("12", absent))
	s.expect(items, "sha1 success: 1 of 1 Applications ready", "sha12"+waiting)
	s.now = s.now.Add(stallAfter)
	s.expect(items, "sha12 failure: ProjectNotFound in c: no project")
}

func TestACommitThatCannotGetAStatusIsNamed(t *testing.T) {
	for annotation, problem := range map[string]string{
		"true":                        "name the provider and a token",
		"github: {}":                  "is not on api.github.com",
		"gitea: {token: hunter2hunt}": `it must be "true", or one of`,
	} {
		s := commitStory(t, annotation)
		s.commits = gitCommit("aaa", "main")
		s.expect(rows(ready("ledger", "books")))
		if assert.Len(t, s.last.problems, 1, annotation) {
			assert.Contains(t, s.last.problems[0], problem)
			assert.NotContains(t, s.last.problems[0], "hunter2")
		}
	}
}

func TestAFailureLeadsWithItsCauseAndKeepsItsDetailsPrivate(t *testing.T) {
	const wrapped = "Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = "
	broken := func(message string) []pipeline.Item {
		return rows(row("ledger", "books", appsetstatus.Ready, appsetstatus.Failed("ComparisonError", message)))
	}
	s := commitStory(t, giteaAccess)
	s.settings.context["argocdUrl"] = "https://argocd.internal"
	s.commits = gitCommit("aaa", "main")
	s.expect(broken("failed to generate manifest: rpc error: code = Unavailable desc = connection refused"), "aaa"+waiting)
	s.expect(broken(wrapped+"Manifest generation error (cached): `kustomize build <path>` failed exit status 1: Error: accumulating resources: "+
		strings.Repeat("in a folder ", 20)+"map.yaml: no such file"),
		"aaa failure: ComparisonError in ledger: accumulating resources: in a folder in a folder in a fo…a folder in a folder in a folder map.yaml: no such file")
	assert.Equal(t, "ComparisonError in ledger", s.lastStatus.Description)
	assert.Empty(t, s.lastStatus.Link)
	assert.Equal(t, "https://argocd.internal/applicationsets/argocd/shop", s.lastStatus.PrivateLink)

	s.set.Annotations[appsetstatus.AnnotationCommitStatus] += "\npublishDetails: true"
	s.commits = gitCommit("bbb", "main")
	s.play(broken(wrapped + "bad indent")...)
	assert.Equal(t, "ComparisonError in ledger: bad indent https://argocd.internal/applicationsets/argocd/shop", s.lastStatus.Description+" "+s.lastStatus.Link)
}

func TestAPreviewHasItsURLUntilItExpires(t *testing.T) {
	s := commitStory(t, "true")
	s.set.Annotations[appsetstatus.AnnotationExpireAfter] = "14d"
	const origin, expired = "generators[0].pullRequest[7]", ": The preview expired after 14d without a push. The next push brings it back"
	live := []generate.Commit{{CommitID: generate.CommitID{SHA: "aaa", Number: 7, Generator: cartPullRequests}, Scopes: []string{origin}}}
	preview := func(item pipeline.Item, url string) []pipeline.Item {
		item.Origin, item.Rendered.Annotations[appsetstatus.AnnotationURL] = origin, url
		return rows(item)
	}
	s.commits = live
	s.expect(preview(progressing("pr-7", "web"), "javascript:alert(1)"), "aaa"+waiting)
	assert.Empty(t, s.lastStatus.Link)
	assert.Contains(t, s.last.problems[0], "appsetstatus.io/url of the Application pr-7 is not")
	s.expect(preview(ready("pr-7", "web"), "https://bot:hunter2@pr-7.example.com"), "aaa success: 1 of 1 Applications ready")
	assert.Equal(t, "https://pr-7.example.com", s.lastStatus.WithDetails().Link)

	s.commits = []generate.Commit{{CommitID: live[0].CommitID, Expired: true}}
	s.expect(preview(row("pr-7", "web", appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonDeletionHeld, "")), ""))
	s.expect(nil, "aaa success"+expired)
	assert.Empty(t, s.lastStatus.Link)
	s.commits = live
	s.expect(preview(progressing("pr-7", "web"), ""), "aaa"+waiting)
	s.commits = []generate.Commit{{CommitID: generate.CommitID{SHA: "never-deployed", Generator: cartPullRequests}, Expired: true}}
	s.expect(nil, "never-deployed pending"+expired)
}

func TestRecordsOfTheFirstReleaseOpenWhole(t *testing.T) {
	const stored = `{"commit KEY aaa":{"state":"success"},` +
		`"commit KEY bbb":{"failures":[{"stage":"Ready","reason":"Degraded"}],"marks":["0123456789"],"state":"failure"},` +
		`"on-appset-approval-needed slack:web":{"count":1,"marks":["0123456789"]},` +
		`"on-appset-failed slack:web":{"failures":[{"stage":"Ready","reason":"Degraded","count":1,` +
		`"examples":[{"name":"a","origin":"b","message":"c"}],"over":true}],"triggers":3},` +
		`"on-appset-rolled-out slack:web":{"release":"0123456789","syncedAt":"2026-01-02T03:04:05Z"}}`
	assert.Equal(t, stored, decodeRecord(stored).encode())

	key := "commit " + digest("gitea https://git.example.com shop config") + " aaa"
	for entry, want := range map[string][]string{`{"state":"success"}`: nil, `{"state":"failure"}`: {"aaa" + waiting}} {
		s := commitStory(t, giteaAccess)
		s.sent, s.commits = decodeRecord(`{"`+key+`":`+entry+`}`), gitCommit("aaa", "main")
		s.expect(rows(progressing("ledger", "books")), want...)
	}
}

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/testing/giteaserver"
)

// previewsGuide needs a Gitea, which the sandbox of the other guides lacks.
const previewsGuide = "../docs/guides/previews.md"

func fromGitea[T any](t *testing.T) func(T, *gitea.Response, error) T {
	return func(value T, _ *gitea.Response, err error) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func TestTheGuideToPreviewsOnGiteaAndArgoCD(t *testing.T) {
	const (
		sound   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: cart-settings}, data: {step: '%d'}}"
		shorter = "20s"
	)
	w := newWorld(t)
	server := giteaserver.Start(t)
	guide, err := os.ReadFile(previewsGuide)
	require.NoError(t, err)
	var blocks []string
	// The world's Argo CD deploys only to its own namespace.
	adapt := strings.NewReplacer("https://git.example.com", server.URL, `namespace: "cart-{{.number}}"`, "namespace: $NAMESPACE", "CreateNamespace=true", "")
	for _, block := range regexp.MustCompile("(?s)```(?:yaml|text)\n(.*?)\n```").FindAllStringSubmatch(string(guide), -1) {
		blocks = append(blocks, adapt.Replace(block[1]))
	}
	require.Len(t, blocks, 4)
	set, deployed, broken, expired := blocks[0], blocks[1], blocks[2], strings.ReplaceAll(blocks[3], "14d", shorter)

	fromGitea[*gitea.Organization](t)(server.CreateOrg(gitea.CreateOrgOption{Name: "shop"}))
	fromGitea[*gitea.Repository](t)(server.CreateOrgRepo("shop", gitea.CreateRepoOption{Name: "cart", Private: true, AutoInit: true, Readme: "Default", DefaultBranch: "main"}))
	token := fromGitea[*gitea.AccessToken](t)(server.CreateAccessToken(gitea.CreateAccessTokenOption{
		Name: "previews", Scopes: []gitea.AccessTokenScope{"write:repository", "read:issue"},
	})).Token
	w.apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: previews}, stringData: {token: %q}}
---
apiVersion: v1
kind: Secret
metadata: {name: cart, labels: {argocd.argoproj.io/secret-type: repository}}
stringData: {url: %q, username: bot, password: %[1]q}`, token, server.URL+"/shop/cart.git"))

	file := fromGitea[*gitea.FileResponse](t)(server.CreateFile("shop", "cart", "deploy/settings.yaml", gitea.CreateFileOptions{
		FileOptions: gitea.FileOptions{BranchName: "main", NewBranchName: "fix"},
		Content:     base64.StdEncoding.EncodeToString(fmt.Appendf(nil, sound, 0)),
	}))
	push := func(content string) {
		file = fromGitea[*gitea.FileResponse](t)(server.UpdateFile("shop", "cart", "deploy/settings.yaml", gitea.UpdateFileOptions{
			FileOptions: gitea.FileOptions{BranchName: "fix"}, SHA: file.Content.SHA, Content: base64.StdEncoding.EncodeToString([]byte(content)),
		}))
	}
	// listUntil has the pull requests listed until the preview is at a commit, or at none. Gitea notes a push a little later.
	listUntil := func(sha string) {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			var at string
			if app := w.find(kindApplication, "cart-1"); app != nil {
				at = regexp.MustCompile("[0-9a-f]{40}").FindString(asJSON(w.t, app.Object["spec"]))
			}
			if !assert.Equal(t, sha, at) {
				w.refreshSet("previews")
				w.waitForObserved("previews")
			}
		})
	}
	expectStatus := func(want string) {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			var shown string
			for _, status := range fromGitea[*gitea.CombinedStatus](w.t)(server.GetCombinedStatus("shop", "cart", file.Commit.SHA)).Statuses {
				shown += strings.TrimSpace(fmt.Sprintf("%s: %s\n%s", status.State, status.Description, status.TargetURL))
			}
			assert.Equal(t, want, shown)
		})
	}

	fromGitea[*gitea.PullRequest](t)(server.CreatePullRequest("shop", "cart", gitea.CreatePullRequestOption{Head: "fix", Base: "main", Title: "WIP: Fix the total"}))
	w.startArgoCD()
	w.startController(notifying)
	w.apply(set)
	assert.Empty(t, w.waitForObserved("previews").Status.Applications, "it is a draft")

	fromGitea[*gitea.PullRequest](t)(server.EditPullRequest("shop", "cart", 1, gitea.EditPullRequestOption{Title: "Fix the total"}))
	listUntil(file.Commit.SHA)
	expectStatus(deployed)
	assert.NotNil(t, w.find(kindConfigMap, "cart-settings"))

	push("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: \"cart-settings\n")
	listUntil(file.Commit.SHA)
	expectStatus(broken)
	push(fmt.Sprintf(sound, 1))
	listUntil(file.Commit.SHA)
	expectStatus(deployed)

	w.patch(kindSet, "previews", demoAnnotation(appsetstatus.AnnotationExpireAfter, shorter))
	listUntil("")
	expectStatus(expired)
	assert.Nil(t, w.find(kindConfigMap, "cart-settings"))
	fromGitea[*gitea.Comment](t)(server.CreateIssueComment("shop", "cart", 1, gitea.CreateIssueCommentOption{Body: "Is this still wanted?"}))
	w.refreshSet("previews")
	assert.Empty(t, w.waitForObserved("previews").Status.Applications, "a comment is no push")

	push(fmt.Sprintf(sound, 2))
	listUntil(file.Commit.SHA)
	expectStatus(deployed)
}

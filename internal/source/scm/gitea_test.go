package scm

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/testing/giteaserver"
)

const cartFile, cartContent = "deploy/prod/app.yaml", "name: cart\n"

func created[T any](t *testing.T) func(T, *gitea.Response, error) T {
	return func(value T, _ *gitea.Response, err error) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// stock fills a private organization with more than a page of repositories, branches, labels and pull requests.
func stock(t *testing.T, g giteaserver.Server) {
	t.Helper()
	created[*gitea.Organization](t)(g.CreateOrg(gitea.CreateOrgOption{Name: "shop", Visibility: gitea.VisibleTypePrivate}))
	for _, name := range []string{"cart", "empty", "ledger"} {
		created[*gitea.Repository](t)(g.CreateOrgRepo("shop", gitea.CreateRepoOption{
			Name: name, Private: true, AutoInit: name != "empty", Readme: "Default", DefaultBranch: "main",
		}))
	}
	var labels []int64
	for _, name := range []string{"bug", "built", "preview"} {
		labels = append(labels, created[*gitea.Label](t)(g.CreateLabel("shop", "cart", gitea.CreateLabelOption{Name: name, Color: "#000000"})).ID)
	}
	for i, path := range []string{cartFile, "skip me.txt", "notes.txt"} {
		name := fmt.Sprintf("feature/%d", i+1)
		created[*gitea.FileResponse](t)(g.CreateFile("shop", "cart", path, gitea.CreateFileOptions{
			FileOptions: gitea.FileOptions{BranchName: "main", NewBranchName: name},
			Content:     base64.StdEncoding.EncodeToString([]byte(cartContent)),
		}))
		created[*gitea.PullRequest](t)(g.CreatePullRequest("shop", "cart", gitea.CreatePullRequestOption{
			Head: name, Base: "main", Title: "Add " + path, Labels: labels[i:],
		}))
	}
}

func TestWithARealGitea(t *testing.T) {
	server := giteaserver.Start(t)
	isolate(t, server.URL, "")
	stock(t, server)
	head := created[*gitea.Branch](t)(server.GetRepoBranch("shop", "cart", "feature/1")).Commit.ID
	cart := created[*gitea.Repository](t)(server.GetRepo("shop", "cart"))

	onePage, _, err := server.ListOrgRepos("shop", gitea.ListOrgReposOptions{ListOptions: gitea.ListOptions{PageSize: giteaPageSize}})
	require.NoError(t, err)
	require.Len(t, onePage, 2, "the server cuts its lists into pages")

	t.Run("generators", func(t *testing.T) { testGiteaGenerators(t, server, cart, head) })
	t.Run("private Git", func(t *testing.T) { testGiteaGit(t, server, cart, head) })
	t.Run("commit statuses", func(t *testing.T) { testGiteaStatuses(t, server, cart, head) })
	t.Run("expiry", func(t *testing.T) { testGiteaExpiry(t, server) })
}

func testGiteaGenerators(t *testing.T, server giteaserver.Server, cart *gitea.Repository, head string) {
	service := NewClient(installationOf(tokenSecret(server.Token), secret(tenant, "wrong", map[string]string{"token": "wrong"})), Options{})
	run := func(g generator) ([]Item, error) {
		request := Request{Namespace: tenant, GoTemplate: true, ReadAfter: time.Now()}
		return runGenerator(t, service, request, g.withOwn(fmt.Sprintf(`"api":%q`, server.URL)))
	}
	list := func(g generator, want ...string) map[string]object {
		t.Helper()
		items, err := run(g)
		require.NoError(t, err)
		require.ElementsMatch(t, want, keysOf(items))
		params := map[string]object{}
		for _, item := range items {
			params[item.Key] = item.Params
		}
		return params
	}

	list(giteaRepos, "shop/cart@main", "shop/ledger@main")
	list(giteaRepos.with(`"filters":[{"labelMatch":"^preview$"}]`), "shop/cart@main")
	list(giteaRepos.withOwn(`"allBranches":true`),
		"shop/cart@main", "shop/cart@feature/1", "shop/cart@feature/2", "shop/cart@feature/3", "shop/ledger@main")
	list(giteaRepos.withOwn(`"allBranches":true`).with(`"filters":[{"pathsExist":["skip me.txt"]}]`), "shop/cart@feature/2")
	assert.Equal(t, object{
		"organization": "shop", "repository": "cart", "repository_id": cart.ID, "url": cart.SSHURL, "labels": "bug,built,preview",
		"branch": "feature/1", "branchNormalized": "feature-1", "sha": head, "short_sha": head[:8], "short_sha_7": head[:7],
	}, list(withPathFilters(giteaRepos), "shop/cart@feature/1")["shop/cart@feature/1"])

	assert.Equal(t, object{
		"number": "1", "title": "Add " + cartFile, "author": giteaserver.User, "labels": []string{"bug", "built", "preview"},
		"branch": "feature/1", "branch_slug": "feature-1", "target_branch": "main", "target_branch_slug": "main",
		"head_sha": head, "head_short_sha": head[:8], "head_short_sha_7": head[:7],
	}, list(giteaPulls, "1", "2", "3")["1"])
	list(giteaPulls.withOwn(`"labels":["built","preview"]`), "1", "2")
	list(giteaPulls.withOwn(`"repo":"ledger"`))
	list(giteaPulls.withOwn(`"repo":"none"`).with(`"continueOnRepoNotFoundError":true`))
	failure(t, appsetstatus.ReasonSourceUnavailable)(run(giteaPulls.withOwn(`"repo":"none"`)))
	failure(t, appsetstatus.ReasonUnauthorized)(run(giteaPulls.withOwn(`"tokenRef":{"secretName":"wrong"}`)))

	created[*gitea.PullRequest](t)(server.EditPullRequest("shop", "cart", 2, gitea.EditPullRequestOption{State: new(gitea.StateClosed)}))
	list(giteaPulls, "1", "3")
}

func testGiteaGit(t *testing.T, server giteaserver.Server, cart *gitea.Repository, head string) {
	key, public := giteaserver.NewSSHKey(t)
	strangersKey, strangersPublic := giteaserver.NewSSHKey(t)
	created[*gitea.PublicKey](t)(server.CreatePublicKey(gitea.CreateKeyOption{Title: "reader", Key: string(ssh.MarshalAuthorizedKey(public))}))
	_, hosts, _, _, _, err := ssh.ParseKnownHosts([]byte(server.KnownHosts))
	require.NoError(t, err)

	for name, test := range map[string]struct {
		credential map[string]string
		knownHosts string
		refusal    string
	}{
		"http":                  {credential: map[string]string{"url": cart.CloneURL, "username": giteaserver.User, "password": server.Token}},
		"http, anonymous":       {credential: map[string]string{"url": cart.CloneURL}, refusal: "401"},
		"http, wrong password":  {credential: map[string]string{"url": cart.CloneURL, "username": giteaserver.User, "password": "wrong"}, refusal: "401"},
		"ssh":                   {map[string]string{"url": cart.SSHURL, "sshPrivateKey": key}, server.KnownHosts, ""},
		"ssh, wrong key":        {map[string]string{"url": cart.SSHURL, "sshPrivateKey": strangersKey}, server.KnownHosts, "key"},
		"ssh, unknown host":     {map[string]string{"url": cart.SSHURL, "sshPrivateKey": key}, "", "argocd-ssh-known-hosts-cm"},
		"ssh, another host key": {map[string]string{"url": cart.SSHURL, "sshPrivateKey": key}, knownhosts.Line(hosts, strangersPublic), "argocd-ssh-known-hosts-cm"},
	} {
		t.Run(name, func(t *testing.T) {
			repository := secret(home, "cart", test.credential)
			repository.Labels = map[string]string{argo.LabelSecretType: "repository"}
			trust := configMap(home, "argocd-ssh-known-hosts-cm", map[string]string{"ssh_known_hosts": test.knownHosts})
			tree, err := git.NewClient(installationOf(repository, trust), git.Options{}).Open(t.Context(), git.Request{URL: test.credential["url"], Revision: "feature/1"})
			if test.refusal != "" {
				assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(nil, err), test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, head, tree.Commit())
			assert.Equal(t, []string{"README.md", cartFile}, tree.Files())
			content, err := tree.ReadFile(cartFile, 1000)
			require.NoError(t, err)
			assert.Equal(t, cartContent, string(content))
		})
	}
}

package webhook

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func gitAt(address, revision string) string {
	return `{git: {repoURL: "` + address + `", revision: "` + revision + `", files: [{path: a}]}}`
}

func TestWhichSetsAnEventRefreshes(t *testing.T) {
	const cart = "https://github.com/shop/cart.git"
	push, pull := sample(t, "github-push"), sample(t, "github-pull-request")
	labPush, merge := sample(t, "gitlab-push"), sample(t, "gitlab-merge-request")
	azurePush, azurePull := sample(t, "azure-push"), sample(t, "azure-pull-request")
	matrix := func(first, second string) string { return `{matrix: {generators: [` + first + `, ` + second + `]}}` }
	repos := `{list: {elements: [{repo: ledger}, {repo: cart}]}}`
	for name, tc := range map[string]struct {
		delivery      delivery
		hits, ignores []string
	}{
		"push": {push, []string{
			gitAt(cart, "main"), gitAt(cart, "refs/heads/main"), gitAt(cart, "HEAD"), gitAt(cart, ""),
			gitAt("git@github.com:SHOP/cart", ""), gitAt("ssh://git@ssh.github.com:443/shop/cart.git", ""), gitAt("https://ci@github.com/shop/cart/", ""),
		}, []string{
			gitAt(cart, "next"), gitAt("https://github.com/shop/cart-v2", ""), gitAt("https://github.com.example.com/shop/cart", ""),
			`{scmProvider: {github: {organization: shop}}}`, `{pullRequest: {github: {owner: shop, repo: cart}}}`,
		}},
		"push as a form": {delivery{"payload=" + url.QueryEscape(push.body), push.headers}, []string{gitAt(cart, "")}, nil},
		"other branch":   {push.replacing("heads/main", "heads/a/b"), []string{gitAt(cart, "a/b")}, []string{gitAt(cart, "HEAD"), gitAt(cart, "b")}},
		"tag":            {push.replacing("heads/main", "tags/main"), []string{gitAt(cart, "refs/tags/main")}, []string{gitAt(cart, "HEAD")}},
		"tag in a range": {push.replacing("heads/main", "tags/v1.2.3"), []string{gitAt(cart, "1.2.*"), gitAt(cart, ">=1.0.0 <2.0.0")},
			[]string{gitAt(cart, "1.3.*"), gitAt(cart, "1.2.3"), gitAt(cart+"2", "1.2.*")}},
		"branch like a version": {push.replacing("heads/main", "heads/1.2.3"), nil, []string{gitAt(cart, "1.2.*")}},
		"too many refs":         {push.replacing("heads/main", strings.Repeat("x", maxEventBytes)), []string{gitAt(cart, "any")}, []string{gitAt(cart+"2", "any")}},
		"ping":                  {push.with("X-GitHub-Event", "ping"), nil, []string{anyEvent}},
		"assigned":              {pull.replacing("opened", "assigned"), nil, []string{anyEvent}},
		"approved":              {merge.replacing(`"open"`, `"approved"`), nil, []string{anyEvent}},
		"system hook":           {labPush.with("X-Gitlab-Event", "System Hook"), []string{anyEvent}, nil},
		"project created":       {labPush.with("X-Gitlab-Event", "System Hook").replacing(`"push"`, `"project_create"`), nil, []string{anyEvent}},
		"nested": {push, []string{
			matrix(gitAt(cart, ""), repos), matrix(repos, gitAt("https://github.com/shop/{{.repo}}", "")),
			`{merge: {generators: [{list: {}}, ` + matrix(repos, gitAt("https://github.com/shop/{{.repo}}", "")) + `]}}`,
			matrix(`{clusters: {}}`, gitAt(cart, "")), anyEvent, matrix(repos, anyEvent),
		}, []string{matrix(repos, gitAt("https://github.com/other/{{.repo}}", "")), matrix(anyEvent, repos)}},
		"GitHub pull request": {pull, []string{
			`{pullRequest: {github: {owner: Shop, repo: cart}}}`, matrix(repos, `{pullRequest: {github: {owner: shop, repo: "{{.repo}}"}}}`), anyEvent,
		}, []string{
			`{pullRequest: {github: {owner: shop, repo: ledger}}}`, `{pullRequest: {github: {owner: other, repo: cart}}}`,
			`{pullRequest: {github: {owner: shop, repo: cart, api: "https://git.example.com/api/v3"}}}`, gitAt(cart, ""),
		}},
		"GitLab push": {labPush, []string{
			gitAt("https://gitlab.example.com/shop/web/cart.git", "HEAD"), gitAt("ssh://git@git.example.com:2222/shop/web/cart.git", "main"),
			gitAt("https://clone.example.com/shop/web/cart.git", "main"),
		}, []string{gitAt("https://gitlab.example.com/shop/web", "main")}},
		"GitLab merge request": {merge, []string{
			`{pullRequest: {gitlab: {project: "15"}}}`, `{pullRequest: {gitlab: {project: shop/web/cart}}}`,
		}, []string{`{pullRequest: {gitlab: {project: "16"}}}`, `{pullRequest: {gitlab: {project: "15", api: "https://gitlab.example.com"}}}`}},
		"Azure push": {azurePush, []string{
			gitAt("https://acme@dev.azure.com/acme/Web%20Shop/_git/cart", "HEAD"), gitAt("git@ssh.dev.azure.com:v3/acme/Web%20Shop/cart", "v1"),
		}, []string{gitAt("https://dev.azure.com/acme/Web%20Shop/_git/cart", "v2")}},
		"Azure push from the older host": {
			azurePush.replacing("dev.azure.com/acme/Web%20Shop/_git", "acme.visualstudio.com/DefaultCollection/_git"),
			[]string{
				gitAt("https://dev.azure.com/acme/cart/_git/cart", ""), gitAt("https://dev.azure.com/acme/_git/cart", ""),
				gitAt("https://acme.visualstudio.com/cart/_git/cart", ""), gitAt("acme@vs-ssh.visualstudio.com:v3/acme/cart/cart", ""),
			},
			[]string{gitAt("https://other.visualstudio.com/_git/cart", ""), gitAt("https://dev.azure.com/acme/web/_git/cart", "")},
		},
		"Azure pull request": {azurePull, []string{
			`{pullRequest: {azuredevops: {project: Web Shop, repo: cart}}}`,
			`{pullRequest: {azuredevops: {project: 00000000-0000-0000-0000-0000000000aa, repo: cart}}}`,
		}, []string{
			`{pullRequest: {azuredevops: {project: Other, repo: cart}}}`, `{pullRequest: {github: {owner: shop, repo: cart}}}`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for want, generators := range map[bool][]string{true: tc.hits, false: tc.ignores} {
				for _, generator := range generators {
					status, refreshed := newFixture(t, generator).deliver(t.Context(), tc.delivery)
					assert.Equal(t, http.StatusOK, status, generator)
					assert.Equal(t, want, refreshed, generator)
				}
			}
		})
	}
}

func TestAnEventRefreshesTheSetsWhoseReleasesFollowIt(t *testing.T) {
	const cart = "https://github.com/shop/cart.git"
	push := sample(t, "github-push")
	for name, test := range map[string]struct {
		delivery delivery
		follows  argo.Reference
		want     bool
	}{
		"the branch":         {push, argo.Reference{RepoURL: cart, TargetRevision: "main"}, true},
		"the default branch": {push, argo.Reference{RepoURL: cart}, true},
		"another branch":     {push, argo.Reference{RepoURL: cart, TargetRevision: "next"}, false},
		"another repository": {push, argo.Reference{RepoURL: "https://github.com/shop/ledger"}, false},
		"a pull request":     {sample(t, "github-pull-request"), argo.Reference{RepoURL: cart}, false},
		"an artifact":        {packagePublished, argo.Reference{RepoURL: "oci://ghcr.io/shop/team/platform", TargetRevision: "1.x"}, true},
		"a chart":            {packagePublished, argo.Reference{RepoURL: "ghcr.io/shop/team", Chart: "platform", TargetRevision: "1.x"}, true},
		"another chart":      {packagePublished, argo.Reference{RepoURL: "ghcr.io/shop/team", Chart: "mesh", TargetRevision: "1.x"}, false},
	} {
		f := newFixture(t, `{list: {elements: []}}`, secret("argocd-secret", map[string]string{gitHubSecret: "hub"}))
		f.options.Followed = func(*argo.ApplicationSet) map[argo.Reference]bool { return map[argo.Reference]bool{test.follows: true} }
		status, refreshed := f.deliver(t.Context(), signed(test.delivery, "hub"))
		assert.Equal(t, http.StatusOK, status, name)
		assert.Equal(t, test.want, refreshed, name)
	}
}

func FuzzPayload(f *testing.F) {
	for _, name := range []string{"github-push", "github-pull-request", "gitlab-push", "gitlab-merge-request", "azure-push", "azure-pull-request"} {
		d := sample(f, name)
		f.Add(d.headers[1], []byte(d.body))
	}
	f.Fuzz(func(t *testing.T, name string, body []byte) {
		header := http.Header{}
		header.Set(gitHubEventHeader, name)
		header.Set(gitLabEventHeader, name)
		for _, s := range []sender{gitHub, gitLab, azureDevOps} {
			e, err := s.parse(header, body)
			if err != nil {
				require.ErrorAs(t, err, new(*refusal))
				require.Nil(t, e)
			} else if e != nil {
				require.False(t, e.concernsJSON([]byte(`{"github": {}, "gitlab": {}, "azuredevops": {}}`)), "no event is about a nameless repository")
			}
		}
	})
}

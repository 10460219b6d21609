package scm

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ownToken = `tokenRef: {secretName: scm, key: token}`

func targetFor(t *testing.T, annotation, repoURL string) StatusTarget {
	t.Helper()
	access, err := ParseStatusAccess(annotation)
	require.NoError(t, err)
	target, err := access.ForRepository(repoURL)
	require.NoError(t, err)
	return target
}

// statusBook takes commit statuses as the documentation of GitHub and of GitLab says.
type statusBook struct {
	t      *testing.T
	states []string
}

func (b *statusBook) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var status struct{ State, Description, Context, Name string }
	assert.NoError(b.t, json.NewDecoder(request.Body).Decode(&status))
	switch request.Method + " " + request.URL.EscapedPath() {
	case "POST /api/v3/repos/shop/cart/statuses/" + headSHA:
		fourBytes := strings.ContainsFunc(status.Description, func(r rune) bool { return utf8.RuneLen(r) == 4 })
		if request.Header.Get("Authorization") != "Bearer own" || utf8.RuneCountInString(status.Description) > 140 || fourBytes {
			writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
			return
		}
	case "POST /api/v4/projects/shop%2Fweb%2Fcart/statuses/" + headSHA:
		assert.Equal(b.t, "own", request.Header.Get("Private-Token"))
		if status.State == "pending" && len(b.states) > 0 && strings.HasSuffix(b.states[len(b.states)-1], "pending") {
			writeJSON(w, http.StatusBadRequest, object{"message": "Cannot transition status via :enqueue from :pending"})
			return
		}
	default:
		writeJSON(w, http.StatusNotFound, object{"message": "Not Found"})
		return
	}
	b.states = append(b.states, status.Context+status.Name+" "+status.State)
	writeJSON(w, http.StatusCreated, object{"id": 1})
}

func TestCommitStatusesOnMocks(t *testing.T) {
	for provider, test := range map[string]struct {
		path string
		want []string
	}{
		"github": {"shop/cart.git", []string{"shop pending", "shop pending", "shop failure", "shop success", "shop failure"}},
		"gitlab": {"shop/web/cart.git", []string{"shop pending", "shop failed", "shop success", "shop failed"}},
	} {
		t.Run(provider, func(t *testing.T) {
			book := &statusBook{t: t}
			f := newFixture(t, book, "own", Options{})
			target := targetFor(t, provider+": {api: '"+f.URL+"', "+ownToken+"}", "git@127.0.0.1:"+test.path)
			for _, state := range []CommitState{CommitPending, CommitPending, CommitFailure, CommitSuccess, CommitFailure} {
				status := CommitStatus{SHA: headSHA, State: state, Name: "shop", Description: strings.Repeat("é🐛", 200)}
				require.NoError(t, f.client.SetCommitStatus(t.Context(), tenant, "shop", target, status))
			}
			assert.Equal(t, test.want, book.states)
		})
	}
}

func TestACommitStatusUsesNoTokenButTheSetsOwn(t *testing.T) {
	f := newFixture(t, &statusBook{t: t}, "own", Options{},
		secret(tenant, "empty", map[string]string{"token": ""}), secret(home, "theirs", map[string]string{"token": "own"}))
	t.Setenv("GITHUB_TOKEN", "own")
	set := func(credential string) error {
		target := targetFor(t, "github: {api: '"+f.URL+"', "+credential+"}", f.URL+"/shop/cart")
		return f.client.SetCommitStatus(t.Context(), tenant, "shop", target, CommitStatus{SHA: headSHA, State: CommitSuccess})
	}
	assert.ErrorContains(t, set(""), "it needs a tokenRef")
	assert.ErrorContains(t, set("tokenRef: {secretName: theirs, key: token}"), "does not exist")
	assert.ErrorContains(t, set("appSecretName: theirs"), `it has no key "project"`)
	assert.Empty(t, f.seen())
	assert.ErrorContains(t, set("tokenRef: {secretName: empty, key: token}"), "HTTP 422", "the environment's token does not stand in")

	f.client.options.AllowedProviders = []string{"https://git.example.com"}
	assert.ErrorContains(t, set(ownToken), "--allowed-scm-providers")
}

func TestWhichRepositoryGetsTheStatus(t *testing.T) {
	for _, test := range [][3]string{
		{"github: {}", "ssh://git@ssh.github.com:443/Shop/cart.git", "github  shop cart"},
		{"gitlab: {api: 'https://example.com/git/api/v4/'}", "https://example.com/git/shop/web/cart/", "gitlab https://example.com/git/api/v4/ shop/web/cart"},
		{"gitlab: {api: 'https://example.com/git'}", "git@example.com:git/cart.git", "gitlab https://example.com/git git/cart"},
		{"gitea: {api: 'https://example.com/git'}", "https://example.com/git/shop/cart", "gitea https://example.com/git shop cart"},
	} {
		assert.Equal(t, test[2], targetFor(t, test[0], test[1]).Repository())
	}

	access, err := ParseStatusAccess("gitea: {api: 'https://a', tokenRef: {secretName: writer, key: token}}")
	require.NoError(t, err)
	for api, want := range map[string]string{"https://a": "writer", "https://b": "reader"} {
		target, err := access.ForPullRequests([]byte(`{"gitea": {"api": "` + api + `", "tokenRef": {"secretName": "reader"}}}`))
		require.NoError(t, err)
		assert.Equal(t, want, target.(*giteaPullRequests).TokenRef.SecretName)
	}
}

func FuzzStatusAccess(f *testing.F) {
	f.Add("gitlab: {api: 'https://example.com/git', insecure: true}", "https://example.com/git/a/b")
	f.Add("{github: {}, gitea: {}}", "git@github.com:a")
	f.Fuzz(func(t *testing.T, annotation, repoURL string) {
		access, _ := ParseStatusAccess(annotation)
		if target, err := access.ForRepository(repoURL); err == nil {
			assert.NotEmpty(t, target.Repository())
		}
	})
}

func testGiteaStatuses(t *testing.T, server realGitea, cart *gitea.Repository, head string) {
	writer := created[*gitea.AccessToken](t)(server.CreateAccessToken(gitea.CreateAccessTokenOption{
		Name: "writer", Scopes: []gitea.AccessTokenScope{"write:repository"},
	}))
	fromGit := targetFor(t, "gitea: {api: '"+server.url+"', "+ownToken+"}", cart.SSHURL)
	fromPull, err := StatusAccess{}.ForPullRequests([]byte(`{"gitea": {"api": "` + server.url + `", "owner": "shop", "repo": "cart", "tokenRef": {"secretName": "scm", "key": "token"}}}`))
	require.NoError(t, err)
	set := func(token string, target StatusTarget, state CommitState) error {
		status := CommitStatus{SHA: head, State: state, Name: "appsetstatus/argocd/shop", Description: "a.yaml:6: <b>", Link: "https://argocd.example.com/shop"}
		return NewClient(installationOf(tokenSecret(token)), Options{}).SetCommitStatus(t.Context(), tenant, "shop", target, status)
	}
	assert.ErrorContains(t, set(server.token, fromGit, CommitPending), "HTTP 403")
	for state, target := range map[CommitState]StatusTarget{CommitPending: fromGit, CommitFailure: fromPull, CommitSuccess: fromGit} {
		require.NoError(t, set(writer.Token, target, state))
		shown := created[*gitea.CombinedStatus](t)(server.GetCombinedStatus("shop", "cart", head)).Statuses
		require.Len(t, shown, 1)
		assert.Equal(t, string(state)+" a.yaml:6: <b> https://argocd.example.com/shop", string(shown[0].State)+" "+shown[0].Description+" "+shown[0].TargetURL)
	}
}

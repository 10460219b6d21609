package scm

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/giteaserver"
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

var shopRequest = Request{Namespace: tenant, SetName: "shop"}

// statusBook takes statuses as the documentation of GitHub says, and comments as that of GitLab does.
type statusBook struct {
	private bool
	// written has each status, or each comment as it is now.
	written []string
}

func (b *statusBook) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var sent struct {
		State, Description, Body string
		Link                     string `json:"target_url"`
	}
	_ = json.NewDecoder(request.Body).Decode(&sent)
	// A stranger has posted a copy of each comment.
	notes, discussions := []object{}, []object{}
	for i, body := range slices.Concat(b.written, b.written) {
		notes = append(notes, object{"id": i + 1, "body": body, "author": object{"id": 2 - i/len(b.written)}})
		discussions = append(discussions, object{"id": "d", "notes": notes[i:]})
	}
	const github, gitlab = " /api/v3/repos/shop/cart", " /api/v4/projects/shop%2Fweb%2Fcart"
	const onMergeRequest, onCommit = gitlab + "/merge_requests/7/notes", gitlab + "/repository/commits/" + headSHA + "/discussions"
	var reply any = object{"id": 1}
	switch request.Method + " " + request.URL.EscapedPath() {
	case "POST" + github + "/statuses/" + headSHA:
		fourBytes := strings.ContainsFunc(sent.Description, func(r rune) bool { return utf8.RuneLen(r) == 4 })
		if request.Header.Get("Authorization") != "Bearer own" || utf8.RuneCountInString(sent.Description) > 140 || fourBytes {
			writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
			return
		}
		b.written = append(b.written, sent.State+" "+sent.Description+" "+sent.Link)
	case "GET" + github, "GET" + gitlab:
		reply = object{"private": b.private, "visibility": map[bool]string{true: "private", false: "public"}[b.private]}
	case "GET" + github + "/compare/later..." + headSHA:
		reply = object{"status": "behind"}
	case "GET" + github + "/compare/forced..." + headSHA:
		reply = object{"status": "diverged"}
	case "GET" + gitlab + "/repository/merge_base":
		reply = object{"id": map[string]string{"later": headSHA}[request.URL.Query()["refs[]"][1]]}
	case "GET /api/v4/user":
	case "GET" + onMergeRequest:
		reply = notes
	case "GET" + onCommit:
		reply = discussions
	case "POST" + onMergeRequest, "POST" + onCommit:
		b.written, reply = append(b.written, sent.Body), object{}
	case "PUT" + onMergeRequest + "/2", "PUT" + onCommit + "/d/notes/2":
		b.written[0] = sent.Body
	default:
		writeJSON(w, http.StatusNotFound, object{"message": "Not Found"})
		return
	}
	writeJSON(w, http.StatusOK, reply)
}

func TestWhatARepositoryGets(t *testing.T) {
	full := CommitStatus{SHA: headSHA, State: CommitFailure, Description: "Degraded", PrivateDescription: "Degraded: db.internal", PrivateLink: "https://argocd.internal"}
	for name, test := range map[string]struct {
		private       bool
		later         string
		want, wantNot string
	}{
		"a public one":       {false, "", "Degraded", "internal"},
		"a private one":      {true, "later", `Degraded: db.internal(?s).*https://argocd.internal`, "^$"},
		"after a force-push": {true, "forced", "^$", "Degraded"},
	} {
		for provider, path := range map[string]string{"github": "shop/cart.git", "gitlab": "shop/web/cart.git"} {
			t.Run(name+" on "+provider, func(t *testing.T) {
				book := &statusBook{private: test.private}
				f := newFixture(t, book, "own", Options{})
				full.IfAncestorOf = test.later
				require.NoError(t, f.client.SetCommitStatus(t.Context(), shopRequest, targetFor(t, provider+": {api: '"+f.URL+"', "+ownToken+"}", "git@127.0.0.1:"+path), full))
				assert.Regexp(t, test.want, strings.Join(book.written, ""))
				assert.NotRegexp(t, test.wantNot, strings.Join(book.written, ""))
			})
		}
	}
}

func TestADescriptionFitsGitHub(t *testing.T) {
	book := &statusBook{}
	f := newFixture(t, book, "own", Options{})
	status := CommitStatus{SHA: headSHA, State: CommitFailure, Description: strings.Repeat("é🐛", 200)}
	require.NoError(t, f.client.SetCommitStatus(t.Context(), shopRequest, targetFor(t, "github: {api: '"+f.URL+"', "+ownToken+"}", f.URL+"/shop/cart"), status))
	assert.Len(t, book.written, 1)
}

func TestGitLabGetsOneCommentAndNoJob(t *testing.T) {
	for _, onMergeRequest := range []bool{true, false} {
		book := &statusBook{}
		f := newFixture(t, book, "own", Options{})
		target := targetFor(t, "gitlab: {api: '"+f.URL+"', "+ownToken+"}", f.URL+"/shop/web/cart")
		if onMergeRequest {
			var err error
			target, err = StatusAccess{}.ForPullRequest([]byte(`{"gitlab": {"api": "`+f.URL+`", "project": "shop/web/cart", "tokenRef": `+tokenRef+`}}`), 7)
			require.NoError(t, err)
		}
		for _, state := range []CommitState{CommitPending, CommitFailure, CommitSuccess} {
			status := CommitStatus{SHA: headSHA, State: state, Name: "shop", Description: "`@all`\n/merge", Link: "https://a/?b> c"}
			require.NoError(t, f.client.SetCommitStatus(t.Context(), shopRequest, target, status))
		}
		assert.Equal(t, []string{"**`shop`**\n\n✅ Ready at " + headSHA + ": `'@all'?/merge`\n\n<https://a/?b%3E%20c>"}, book.written)
		assert.NotContains(t, strings.Join(f.seen(), " "), "statuses")
	}
}

func TestACommitStatusUsesNoTokenButTheSetsOwn(t *testing.T) {
	f := newFixture(t, &statusBook{}, "own", Options{},
		secret(tenant, "empty", map[string]string{"token": ""}), secret(home, "theirs", map[string]string{"token": "own"}))
	t.Setenv("GITHUB_TOKEN", "own")
	set := func(credential string) error {
		target := targetFor(t, "github: {api: '"+f.URL+"', "+credential+"}", f.URL+"/shop/cart")
		return f.client.SetCommitStatus(t.Context(), shopRequest, target, CommitStatus{SHA: headSHA, State: CommitSuccess})
	}
	assert.ErrorContains(t, set(""), "it needs a tokenRef")
	assert.ErrorContains(t, set("tokenRef: {secretName: theirs, key: token}"), "does not exist")
	assert.ErrorContains(t, set("appSecretName: theirs"), `it has no key "project"`)
	assert.Empty(t, f.seen())
	refusal, _ := errors.AsType[*StatusError](set("tokenRef: {secretName: empty, key: token}"))
	require.NotNil(t, refusal)
	assert.ErrorContains(t, refusal, "HTTP 422", "the environment's token does not stand in")
	assert.True(t, refusal.Final)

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
		assert.Equal(t, test[2], targetFor(t, test[0], test[1]).ID())
	}

	access, err := ParseStatusAccess("gitea: {api: 'https://a', tokenRef: {secretName: writer, key: token}}")
	require.NoError(t, err)
	for api, want := range map[string]string{"https://a": "writer", "https://b": "reader"} {
		target, err := access.ForPullRequest([]byte(`{"gitea": {"api": "`+api+`", "tokenRef": {"secretName": "reader"}}}`), 1)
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
			assert.NotEmpty(t, target.ID())
		}
	})
}

func testGiteaStatuses(t *testing.T, server giteaserver.Server, cart *gitea.Repository, head string) {
	writer := created[*gitea.AccessToken](t)(server.CreateAccessToken(gitea.CreateAccessTokenOption{
		Name: "writer", Scopes: []gitea.AccessTokenScope{"write:repository"},
	}))
	fromGit := targetFor(t, "gitea: {api: '"+server.URL+"', "+ownToken+"}", cart.SSHURL)
	fromPull, err := StatusAccess{}.ForPullRequest([]byte(`{"gitea": {"api": "`+server.URL+`", "owner": "shop", "repo": "cart", "tokenRef": {"secretName": "scm", "key": "token"}}}`), 1)
	require.NoError(t, err)
	set := func(token string, target StatusTarget, state CommitState) error {
		status := CommitStatus{SHA: head, State: state, Name: "appsetstatus/argocd/shop", Description: "a.yaml:6: <b>", Link: "https://argocd.example.com/shop"}
		return NewClient(installationOf(tokenSecret(token)), Options{}).SetCommitStatus(t.Context(), shopRequest, target, status)
	}
	assert.ErrorContains(t, set(server.Token, fromGit, CommitPending), "HTTP 403")
	for state, target := range map[CommitState]StatusTarget{CommitPending: fromGit, CommitFailure: fromPull, CommitSuccess: fromGit} {
		require.NoError(t, set(writer.Token, target, state))
		shown := created[*gitea.CombinedStatus](t)(server.GetCombinedStatus("shop", "cart", head)).Statuses
		require.Len(t, shown, 1)
		assert.Equal(t, string(state)+" a.yaml:6: <b> https://argocd.example.com/shop", string(shown[0].State)+" "+shown[0].Description+" "+shown[0].TargetURL)
	}

	client := NewClient(installationOf(tokenSecret(writer.Token)), Options{})
	info, err := client.DescribeRepository(t.Context(), shopRequest, fromGit)
	require.NoError(t, err)
	assert.Equal(t, RepositoryInfo{Private: true, DefaultBranch: "main"}, info)
	commitOf := func(branch string) string {
		return created[*gitea.Branch](t)(server.GetRepoBranch("shop", "cart", branch)).Commit.ID
	}
	for sha, want := range map[string]int{commitOf("main"): 1, commitOf("feature/2"): 0} {
		require.NoError(t, client.SetCommitStatus(t.Context(), shopRequest, fromGit, CommitStatus{SHA: sha, State: CommitSuccess, IfAncestorOf: head}))
		assert.Len(t, created[*gitea.CombinedStatus](t)(server.GetCombinedStatus("shop", "cart", sha)).Statuses, want)
	}
}

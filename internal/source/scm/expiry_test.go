package scm

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/testing/giteaserver"
)

func expiredKeys(t *testing.T) func([]Item, error) []string {
	return func(items []Item, err error) (keys []string) {
		t.Helper()
		require.NoError(t, err)
		for _, item := range items {
			if item.Expired {
				keys = append(keys, item.Key)
			}
		}
		return keys
	}
}

func TestWhichPullRequestsHaveExpired(t *testing.T) {
	old, recent := time.Now().Add(-48*time.Hour), time.Now().Add(-time.Hour)
	// Each has the times of its creation, its last update and its last push, and the commit of that push.
	history := [][4]any{
		1: {old, old, old, headSHA},
		2: {old, recent, old, headSHA}, // A comment.
		3: {old, recent, recent, headSHA},
		4: {recent, recent, old, headSHA}, // A new pull request for an old branch.
		5: {old, recent, old, "the last push is not on record"},
		6: {old, nil, old, headSHA},
		7: {old, recent, nil, nil}, // The fork is hidden.
	}
	for _, spec := range []string{
		`{"github": {"api": "API", "owner": "shop", "repo": "cart"}}`, `{"gitlab": {"api": "API", "project": "cart"}}`,
	} {
		f := newFixture(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			var number int
			var list []object
			_, _ = fmt.Sscanf(request.URL.Path, "/api/v4/projects/cart/merge_requests/%d/versions", &number)
			_, _ = fmt.Sscanf(request.URL.Path+request.FormValue("ref"), "/api/v3/repos/fork/cart/activityrefs/heads/%d", &number)
			for i := 1; i < len(history) && number == 0; i++ {
				list = append(list, object{
					"id": i, "number": i, "iid": i, "created_at": history[i][0], "updated_at": history[i][1], "draft": i == 3, "sha": headSHA,
					"head": object{"sha": headSHA, "ref": fmt.Sprint(i), "repo": object{"full_name": "fork/cart"}},
				})
			}
			if push := history[number]; push[2] != nil {
				list = []object{{"timestamp": push[2], "after": push[3], "created_at": push[2], "head_commit_sha": push[3]}}
			} else if number != 0 {
				refusing(http.StatusNotFound)(w, request)
				return
			}
			writeJSON(w, http.StatusOK, list)
		}), "", Options{})
		assert.Empty(t, expiredKeys(t)(f.run(t, pulls(spec))))
		assert.Len(t, f.seen(), 1)

		f.request.ExpireAfter = 24 * time.Hour
		f.failIf(func(request string) bool {
			return strings.Contains(request, "/versions") || strings.Contains(request, "/activity")
		}, refusing(http.StatusBadGateway))
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.refresh(t, pulls(spec))), "the pushes of pull request 2")
		f.failIf(nil, nil)
		assert.Equal(t, []string{"1", "2"}, expiredKeys(t)(f.refresh(t, pulls(spec))))
		asked := len(f.seen())
		assert.Equal(t, []string{"1", "2"}, expiredKeys(t)(f.refresh(t, pulls(spec))))
		assert.Len(t, f.seen(), asked+2, "only the listing and the hidden fork are asked for again")

		f.request.SkipDrafts = true
		assert.Equal(t, []string{"1", "2", "4", "5", "6", "7"}, f.keys(t, pulls(spec)))
	}
}

func TestAnOldListingExpiresNothing(t *testing.T) {
	f := newFixture(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"isLastPage": true, "values": []object{{"id": 1, "updatedDate": time.Now().UnixMilli()}}})
	}), "", Options{})
	g := pulls(`{"bitbucketServer": {"api": "API", "project": "shop", "repo": "cart"}}`)
	f.request.ExpireAfter = 5 * time.Millisecond
	require.Len(t, f.keys(t, g), 1)
	time.Sleep(4 * f.request.ExpireAfter)
	assert.Empty(t, expiredKeys(t)(f.run(t, g)), "there may have been a push since")

	azure := pulls(`{"azuredevops": {"api": "API", "organization": "shop", "project": "web", "repo": "cart"}}`)
	assert.Contains(t, failure(t, appsetstatus.ReasonInvalidGenerator)(f.run(t, azure)), "cannot work on Azure DevOps")
}

func testGiteaExpiry(t *testing.T, server giteaserver.Server) {
	service := NewClient(installationOf(tokenSecret(server.Token)), Options{})
	g := giteaPulls.withOwn(fmt.Sprintf(`"api":%q`, server.URL))
	// idleSince returns the pull requests without a push since a time. Gitea counts whole seconds.
	idleSince := func(cutoff time.Time) []string {
		request := Request{Namespace: tenant, ReadAfter: time.Now(), ExpireAfter: time.Since(cutoff)}
		return expiredKeys(t)(runGenerator(t, service, request, g))
	}
	time.Sleep(time.Second)
	cutoff := time.Now()
	time.Sleep(5 * time.Second) // The listing's own time comes off this.
	for _, number := range []int64{1, 3, 3, 3} {
		created[*gitea.Comment](t)(server.CreateIssueComment("shop", "cart", number, gitea.CreateIssueCommentOption{Body: "Still there?"}))
	}
	assert.ElementsMatch(t, []string{"1", "3"}, idleSince(cutoff), "a comment is no push")

	created[*gitea.FileResponse](t)(server.CreateFile("shop", "cart", "more.txt", gitea.CreateFileOptions{
		FileOptions: gitea.FileOptions{BranchName: "feature/3", Dates: gitea.CommitDateOptions{Author: time.Unix(1e9, 0), Committer: time.Unix(1e9, 0)}},
		Content:     base64.StdEncoding.EncodeToString([]byte("more")),
	}))
	for deadline := time.Now().Add(time.Minute); len(idleSince(cutoff)) != 1 && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
	}
	assert.Equal(t, []string{"1"}, idleSince(cutoff), "an old commit was pushed just now")
}

package generate

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// idlePullRequests have had no push for 1, 2 and 3 weeks.
type idlePullRequests struct{ scm.Service }

func (idlePullRequests) PullRequests(_ context.Context, request scm.Request, _ json.RawMessage) (items []scm.Item, _ error) {
	for i, key := range []string{"1", "2", "3"} {
		idle := time.Duration(i+1) * 7 * 24 * time.Hour
		items = append(items, scm.Item{Key: key, Params: map[string]any{"head_sha": key}, Expired: idle > request.ExpireAfter})
	}
	return items, nil
}

func TestAnExpiredPullRequestHasACommitAndNoRow(t *testing.T) {
	g := newGenerator(files{})
	g.SCM = idlePullRequests{}
	request := requestFor(t, "", `[{pullRequest: {gitea: {}}, selector: {matchExpressions: [{key: head_sha, operator: NotIn, values: ["3"]}]}}]`)
	request.Set.Annotations = map[string]string{appsetstatus.AnnotationCommitStatus: "true", appsetstatus.AnnotationExpireAfter: "10d"}
	result := g.Generate(t.Context(), request)
	assert.Equal(t, "generators[0].pullRequest[1]", onlyRow(t, result).Origin)
	require.Len(t, result.Commits, 2)
	assert.Equal(t, Commit{CommitID: CommitID{SHA: "2", Number: 2, Generator: `{"gitea":{}}`}, Expired: true}, result.Commits[1])

	for _, mistake := range [][2]string{
		{appsetstatus.AnnotationExpireAfter, "14"}, {appsetstatus.AnnotationExpireAfter, "0d"}, {appsetstatus.AnnotationExpireAfter, "-1d"},
		{appsetstatus.AnnotationSkipDrafts, "maybe"},
	} {
		request.Set.Annotations = map[string]string{mistake[0]: mistake[1]}
		assert.ErrorContains(t, onlyRow(t, g.Generate(t.Context(), request)).Err, mistake[0])
	}
}

package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// limitedGitHub has GitHub's documented limits: 5,000 requests an hour, and 80 writes a minute and 500 an hour.
type limitedGitHub struct {
	sync.Mutex
	now              time.Time
	pulls, refusals  int
	requests, writes []time.Time
	states           map[string]string
}

func (g *limitedGitHub) within(span time.Duration, times []time.Time) int {
	first, _ := slices.BinarySearchFunc(times, g.now.Add(-span), time.Time.Compare)
	return len(times) - first
}

func (g *limitedGitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.Lock()
	defer g.Unlock()
	w.Header().Set("Connection", "close") // An idle connection would stop the test's clock.
	if g.requests = append(g.requests, g.now); r.Method == http.MethodPost {
		g.writes = append(g.writes, g.now)
	}
	switch body, _ := io.ReadAll(r.Body); {
	case g.within(time.Hour, g.requests) > 5000 || g.within(time.Minute, g.writes) > 80 || g.within(time.Hour, g.writes) > 500:
		g.refusals++
		http.Error(w, `{"message": "You have exceeded a secondary rate limit"}`, http.StatusForbidden)
	case r.Method == http.MethodPost:
		g.states[path.Base(r.URL.Path)] = jsonField(body, "state")
	case strings.HasSuffix(r.URL.Path, "/pulls"):
		page, _ := strconv.Atoi(r.FormValue("page"))
		var pulls []json.RawMessage
		for number := max(page-1, 0)*100 + 1; number <= min(max(page, 1)*100, g.pulls); number++ {
			pulls = append(pulls, fmt.Appendf(nil, `{"number": %d, "head": {"sha": "%012[1]d"}}`, number))
		}
		if max(page, 1)*100 < g.pulls {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, max(page, 1)+1))
		}
		_ = json.NewEncoder(w).Encode(pulls)
	default:
		_, _ = io.WriteString(w, "{}")
	}
}

// The test's clock is simulated, since 500 statuses take more than an hour.
func TestFiveHundredPullRequestsStayWithinGitHubsLimits(t *testing.T) {
	github := &limitedGitHub{pulls: 500, states: map[string]string{}}
	server := httptest.NewServer(github)
	defer server.Close()
	synctest.Test(t, func(t *testing.T) {
		n := startNotifier(t, map[string]string{appsetstatus.AnnotationCommitStatus: "true"}, map[string]string{"context": "argocdUrl: " + link})
		n.set.Spec = fmt.Appendf(nil, `{"template": {"metadata": {"name": "pr-{{number}}"}}, "generators": [{"pullRequest": {"github":
			{"api": %q, "owner": "shop", "repo": "cart", "tokenRef": {"secretName": %q, "key": "token"}}}}]}`, server.URL, secretName)
		spec, err := n.set.ParseSpec()
		require.NoError(t, err)
		generator, started := &generate.Generator{SCM: n.Providers}, time.Now()
		// poll lists the pull requests, and then lets five minutes pass.
		poll := func(item func(name, team string) pipeline.Item) (green int) {
			result := generator.Generate(t.Context(), generate.Request{Set: n.set, Spec: spec, ReadAfter: time.Now()})
			var items []pipeline.Item
			for _, row := range result.Rows {
				require.NoError(t, row.Err)
				items = append(items, item(fmt.Sprint("pr-", row.Params["number"]), ""))
				items[len(items)-1].Origin = row.Origin
			}
			require.Len(t, items, github.pulls)
			n.store(&pipeline.Desired{Commits: result.Commits}, items...)
			for range 5 * 60 {
				github.Lock()
				github.now = time.Now()
				github.Unlock()
				time.Sleep(time.Second)
			}
			github.Lock()
			defer github.Unlock()
			for _, state := range github.states {
				green += strings.Count(state, "success")
			}
			return green
		}
		require.Zero(t, poll(progressing)+poll(progressing))
		github.pulls++
		require.Greater(t, poll(ready), 200, "results do not wait behind pending statuses")
		for poll(ready) < github.pulls {
			require.Less(t, time.Since(started), 3*time.Hour)
		}
		assert.Zero(t, github.refusals)
		assert.Empty(t, n.events)
		t.Logf("%d writes and %d requests in %s", len(github.writes), len(github.requests), time.Since(started))
	})
}

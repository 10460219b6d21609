package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// callEndpoint sends a request to the controller. The status is 0 while it does not listen yet.
func (w *world) callEndpoint(method, url, body string, header http.Header) (status int, text string) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.ctx(), method, url, strings.NewReader(body))
	require.NoError(w.t, err)
	request.Header = header
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	content, err := io.ReadAll(reply.Body)
	require.NoError(w.t, err)
	return reply.StatusCode, string(content)
}

// readEndpoint waits until the controller answers at the path, and returns the answer.
func (w *world) readEndpoint(address, path string) (text string) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		var status int
		status, text = w.callEndpoint(http.MethodGet, "http://"+address+path, "", http.Header{})
		assert.Equal(t, http.StatusOK, status, text)
	})
	return text
}

func TestOnlyASignedWebhookRefreshesASet(t *testing.T) {
	for _, mode := range []controller.Mode{controller.Manage, controller.Observe} {
		t.Run(string(mode), func(t *testing.T) {
			w := newWorld(t)
			w.apply("apiVersion: v1\nkind: Secret\nmetadata: {name: argocd-secret}\nstringData: {webhook.github.secret: right}")
			webhook, probes := w.unusedAddress(), w.unusedAddress()
			w.startController(func(s *controllerSetup) { s.Mode, s.WebhookAddr, s.ProbeAddr = mode, webhook, probes })
			push := func(secret string) int {
				body := w.expand(`{"ref": "refs/heads/main", "repository": {"html_url": "$GIT/config", "default_branch": "main"}}`)
				signature := hmac.New(sha256.New, []byte(secret))
				signature.Write([]byte(body))
				status, _ := w.callEndpoint(http.MethodPost, "http://"+webhook+"/api/webhook", body,
					http.Header{"X-Github-Event": {"push"}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", signature.Sum(nil))}})
				return status
			}
			w.commitDemoFiles("cart")
			w.applyDemo(demoFiles("$GIT/config"))
			w.waitForObserved(demo)
			w.readEndpoint(probes, "/readyz")

			w.commitDemoFiles("cart", "ledger")
			w.assertNoWrites(demoQuiet, func() { assert.Equal(t, http.StatusBadRequest, push("wrong")) })
			assert.Equal(t, http.StatusOK, push("right"))
			set := w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.Equal(t, 2, set.Status.Summary.Total) })
			assert.Empty(t, set.Annotations)
		})
	}
}

func TestDryRunChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.commitDemoFiles("cart", "old")
	w.applyDemo(demoFiles("$GIT/config"))
	writer := w.startController()
	w.waitForObserved(demo)
	writer.stop()
	w.commitDemoFiles("cart", "new")
	w.applyDemo(demoFiles("$GIT/config"), demoVersion2)
	w.refreshSet(demo)
	listings := w.git.Counts("config").Listings
	before := append(w.list(kindApplication), w.list(kindSet)...)

	c := w.startController(func(s *controllerSetup) { s.DryRun = true })
	w.eventually(func(t assert.TestingT) {
		for _, done := range []string{`"Created".*"new"`, `"Updated".*"cart"`, `"Deleted".*"old"`} {
			assert.Regexp(t, done, c.logs.String())
		}
	})
	w.consistently(demoQuiet, func(t assert.TestingT) { assert.Equal(t, before, append(w.list(kindApplication), w.list(kindSet)...)) })
	assert.Zero(t, w.demoEvents("Deleted"))
	assert.LessOrEqual(t, w.git.Counts("config").Listings-listings, 3, "the refresh annotation stays, and must be served once")
}

func TestMetricsFollowTheSet(t *testing.T) {
	w := newWorld(t)
	address := w.unusedAddress()
	w.startController(func(s *controllerSetup) { s.MetricsAddr, s.MetricLabels = address, []string{"example.com/owner"} })
	w.commitDemoFiles("cart", "old")
	w.applyDemo(demoFiles("$GIT/config"))
	w.markHealthy("cart")
	w.waitForApplications("cart", "old")
	w.commitDemoFiles("cart")
	w.applyDemo(demoFiles("$GIT/config")+","+demoList(demoTypo("ledger"), demoTypo("payroll")), `metadata: {labels: {example.com/owner: shop}}`)

	w.eventually(func(t assert.TestingT) {
		metrics := strings.ReplaceAll(w.readEndpoint(address, "/metrics"), w.expand(`name="demo",namespace="$NAMESPACE"`), "SET")
		for _, sample := range []string{
			`argocd_appset_info{SET,resource_update_status="ErrorOccurred"} 1`,
			`argocd_appset_owned_applications{SET} 2`,
			`argocd_appset_labels{label_example_com_owner="shop",SET} 1`,
			`argocd_appset_reconcile_count{SET} `,
			`appsetstatus_applications{SET,reason="MissingParameter",stage="TemplateRendered",status="False"} 2`,
			`appsetstatus_applications{SET,reason="Ready",stage="Ready",status="True"} 1`,
			`appsetstatus_held_deletions{SET} 1`,
			`appsetstatus_set_condition{SET,type="Stalled"} 1`,
			`appsetstatus_source_requests_total{result="Success",source="git-`,
		} {
			assert.Contains(t, metrics, sample)
		}
		assert.NotRegexp(t, `"(cart|old|ledger|payroll)"`, metrics, "no label names an Application")
	})
	w.delete(kindSet, demo)
	w.eventually(func(t assert.TestingT) { assert.NotContains(t, w.readEndpoint(address, "/metrics"), `name="demo"`) })
}

func TestAMessageThatDiffersOnlyByRequestIDCausesNoWrite(t *testing.T) {
	w := newWorld(t)
	w.startController(func(s *controllerSetup) { s.StallAfter = time.Hour })
	var requests atomic.Int32
	api := w.serveHTTP(func(reply http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(reply, fmt.Sprintf(`{"message": "internal error at %s, request id %s"}`, time.Now().Format(time.RFC3339Nano), uuid.NewUUID()),
			http.StatusInternalServerError)
	})
	w.applyDemo(fmt.Sprintf(`{pullRequest: {requeueAfterSeconds: 1, github: {api: %q, owner: shop, repo: cart}}}`, api))
	w.waitForDemoReason("generators[0].pullRequest", appsetstatus.ReasonSourceUnavailable)
	w.assertNoWrites(demoQuiet, func() {
		before := requests.Load()
		w.eventually(func(t assert.TestingT) { assert.GreaterOrEqual(t, requests.Load(), before+2) })
	})
}

func TestGetDescribeAndWaitOnALiveSet(t *testing.T) {
	w := newWorld(t)
	w.startController()
	expect := func(exitCode int, pattern string, args ...string) {
		t.Helper()
		result := w.cli(args...)
		assert.Equal(t, exitCode, result.exitCode, "%v: %v", args, result)
		assert.Regexp(t, pattern, result.stdout+result.stderr, "%v", args)
	}
	w.applyDemo(demoList("cart", demoTypo("ledger")))
	expect(1, `demo is Stalled: .*MissingParameter \(1\): ledger`, "wait", demo, "--timeout", patience.String())
	expect(0, `demo .*Stalled`, "get")
	expect(0, `(?s)ledger .*MissingParameter.*\n.*cart `, "get", demo)
	expect(0, `(?s)MissingParameter.*ledger.*did you mean "taem"`, "describe", demo)
	expect(0, `generators\[0\]\.list\.elements\[1\]`, "describe", demo, "ledger")

	w.applyDemo(demoList("cart", "ledger"))
	w.waitForObserved(demo)
	expect(1, `timed out .* demo is Progressing`, "wait", demo, "--timeout", "0")
	w.markHealthy("cart", "ledger")
	expect(0, `demo is Ready: 2 of 2`, "wait", demo, "--timeout", patience.String())
}

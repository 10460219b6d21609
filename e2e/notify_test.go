package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const demoPathFromFile = `spec: {template: {spec: {source: {path: "{{.path_in_repo}}"}}}}`

// commitTeams gives cart, of the team web, a sound file, and ledger the given one.
func (w *world) commitTeams(ledger string) string {
	w.t.Helper()
	return w.commit("config", map[string]string{"teams/cart.yaml": "{name: cart, team: web, path_in_repo: cart}", "teams/ledger.yaml": ledger})
}

const (
	ledgerSound    = "{name: ledger, team: books, path_in_repo: ledger}"
	ledgerMisspelt = "{name: ledger, team: books, path_in_rep: ledger}"
	ledgerGarbled  = "name: ledger\nteam: \"books\n"
)

func TestOnlyTheTeamWhoseFileBrokeHearsOfIt(t *testing.T) {
	for name, start := range map[string]func(*testing.T) (*world, controller.Mode){
		"manage": func(t *testing.T) (*world, controller.Mode) { return newWorld(t), controller.Manage },
		"observe on the released CRDs": func(t *testing.T) (*world, controller.Mode) {
			t.Parallel()
			return newWorldIn(t, newReleasedCluster(t)), controller.Observe
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, mode := start(t)
			in := w.newInbox()
			c := w.startController(notifying, func(s *controllerSetup) { s.Mode = mode }, func(s *controllerSetup) { s.OwnerLabel = "team" })
			w.commitTeams(ledgerMisspelt)
			w.applyDemo(demoFiles("$GIT/config"), demoPathFromFile,
				inTemplate(subscribing("slack", "{{.team}}", "failed", "recovered")), subscribing("hook", "platform", "failed", "recovered"))

			const misspelt = ": 1 Application fails with MissingParameter at TemplateRendered"
			for _, message := range in.expect("books"+misspelt, "platform"+misspelt) {
				for _, part := range []string{
					"`ledger` from `generators[0].git.files[teams/ledger.yaml]`", `no parameter "path_in_repo"`, "Add the parameter at the origin",
				} {
					assert.Contains(t, message.Text, part)
				}
				// The team may have no right on the set.
				page := "/applicationsets/" + w.namespace + "/demo"
				if message.Recipient == "books" {
					page = "/settings/projects/default?tab=events"
				}
				assert.Contains(t, message.Text, "https://argocd.example.com"+page)
			}
			if mode == controller.Manage {
				assert.Equal(t, "books", entryOf(w.set(demo), "ledger").Owner)
				w.waitForRecord("slack:books", true)
				w.waitForRecord("hook:platform", true)
				w.assertNoWrites(demoQuiet, c.restart)
			} else {
				c.restart()
			}
			in.expectSilence()

			commit := func(ledger string) {
				w.commitTeams(ledger)
				if mode == controller.Observe {
					c.restart() // Only Argo CD would remove a request for a refresh.
				} else {
					w.refreshSet(demo)
				}
			}
			// The file no longer says whose it is, and there is no Application that could.
			commit(ledgerGarbled)
			const garbled = ": 1 Application fails with InvalidParameters at ParametersGenerated"
			in.expect("books"+garbled, "platform"+garbled)

			commit(ledgerSound)
			const recovered = ": recovered from InvalidParameters at ParametersGenerated"
			in.expect("books"+recovered, "platform"+recovered)
			w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindReport, demo+"-notified")) })
			assert.Empty(t, in.headlines())
		})
	}
}

func TestThousandsThatFailAlikeSendOneMessage(t *testing.T) {
	const count = 5000
	w := newWorld(t)
	in := w.newInbox()
	c := w.startController(notifying)
	var rows strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, "- {name: app-%04d, team: web}\n", i)
	}
	w.commit("config", map[string]string{"teams/all.yaml": rows.String()})
	w.applyDemo(demoFiles("$GIT/config"), demoPathFromFile, inTemplate(subscribing("hook", "{{.team}}", "failed")))

	message := in.expect("web: 5000 Applications fail with MissingParameter at TemplateRendered")[0]
	assert.Equal(t, count, message.Total)
	assert.Contains(t, message.Text, "and 4997 more")
	c.restart()
	w.refreshSet(demo)
	w.waitForObserved(demo)
	in.expectSilence()
	assert.Less(t, len(asJSON(t, w.get(kindReport, demo+"-notified").GetAnnotations())), 1000)
}

func TestAServiceThatIsDownGetsItsMessageFromTheNextLeader(t *testing.T) {
	w := newWorld(t)
	in := w.newInbox()
	in.down.Store(true)
	hung := make(chan struct{})
	hanging := w.serveHTTP(func(http.ResponseWriter, *http.Request) { <-hung })
	defer close(hung)
	w.patch(kindConfigMap, "argocd-notifications-cm", fmt.Sprintf(`data: {service.slack.hangs: "{token: x, apiURL: '%s/'}"}`, hanging))
	leader := w.startController(notifying)
	w.applyDemo(demoList("cart", demoTypo("ledger")), subscribing("hook", "platform", "failed"), subscribing("hangs", "x", "failed"))

	w.markHealthy("cart")
	w.waitForDemoReason("cart", appsetstatus.ReasonReady)
	w.eventually(func(t assert.TestingT) {
		assert.Greater(t, in.refused.Load(), int32(1), "it is tried again")
		assert.Contains(t, asJSON(w.t, w.events(demo)), `the service \"hook\" did not take a message`)
	})
	follower := w.startController(notifying)
	leader.stop()
	in.down.Store(false)
	in.expect("platform: 1 Application fails with MissingParameter at TemplateRendered")
	w.waitForRecord("hook:platform", true)

	w.delete(kindReport, demo+"-notified")
	w.waitForRecord("hook:platform", true)
	w.delete(kindSet, demo)
	w.waitForRecord("hook:platform", false)
	in.expectSilence()
	assert.Contains(t, leader.logs.String(), "HTTP 503")
	assert.NotContains(t, leader.logs.String()+follower.logs.String()+asJSON(t, w.events(demo)), notifyToken)
}

func TestApprovalsRolloutsAndHeldDeletionsAreTold(t *testing.T) {
	w := newWorld(t)
	in := w.newInbox()
	sha := w.commit("apps", map[string]string{
		"v1/cart/a.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: cart}}",
		"v1/ledger/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: ledger}}",
	})
	w.startArgoCD()
	w.startController(notifying)
	changes := []string{
		demoAutomated, demoAnnotation(appsetstatus.AnnotationMaxDeletions, "0"),
		inTemplate(demoAnnotation(appsetstatus.AnnotationApproval, "required")), inTemplate("spec: {source: {targetRevision: '" + sha + "'}}"),
	}
	w.applyDemo(demoList("cart", "ledger"), changes...)
	w.waitForDemoReason("cart", appsetstatus.ReasonWaitingForApproval)

	w.patch(kindSet.GroupVersion().WithKind("AppProject"), "default", subscribing("slack", "project", "approval-needed", "rolled-out", "deletions-held"))
	assert.Contains(t, in.expect("project: 2 Applications wait for an approval")[0].Text, "appsetstatus approve "+w.namespace+"/demo")
	require.Zero(t, w.cli("approve", demo, "--yes").exitCode)
	in.expect("project: 2 Applications are rolled out and ready")

	w.applyDemo(demoList("cart"), changes...)
	assert.Contains(t, in.expect("project: 1 Application is no longer generated, and held from deletion")[0].Text, "`ledger`")
	require.Zero(t, w.cli("confirm", demo, "--yes").exitCode)
	w.waitForPhase(demo, setclient.Ready)
	in.expectSilence()
}

// serveStatuses is a Gitea with the private repository config. It returns the repository's URL, the annotation that asks
// for statuses there, and a function that waits until a commit has had exactly some.
func (w *world) serveStatuses() (repoURL, annotation string, expect func(sha string, want ...string)) {
	t := w.t
	var mutex sync.Mutex
	statuses := map[string][]string{}
	gitea := w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		sha, isStatus := strings.CutPrefix(request.URL.Path, "/api/v1/repos/shop/config/statuses/")
		if request.URL.Path == "/api/v1/repos/shop/config" {
			_, _ = io.WriteString(reply, `{"private": true, "default_branch": "main"}`)
			return
		}
		if !isStatus {
			http.StripPrefix("/shop", w.git).ServeHTTP(reply, request)
			return
		}
		var status struct{ State, Description, Context string }
		assert.NoError(t, json.NewDecoder(request.Body).Decode(&status))
		assert.Equal(t, "token "+notifyToken, request.Header.Get("Authorization"))
		assert.Equal(t, "appsetstatus/"+w.namespace+"/demo", status.Context)
		mutex.Lock()
		defer mutex.Unlock()
		statuses[sha] = append(statuses[sha], status.State+": "+status.Description)
		_, _ = io.WriteString(reply, "{}")
	})
	expect = func(sha string, want ...string) {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			mutex.Lock()
			defer mutex.Unlock()
			assert.Equal(t, want, slices.Clone(statuses[sha]))
		})
	}
	w.apply(`{apiVersion: v1, kind: Secret, metadata: {name: statuses}, stringData: {token: ` + notifyToken + `}}`)
	return gitea + "/shop/config", demoAnnotation(appsetstatus.AnnotationCommitStatus, "gitea: {api: '"+gitea+"', tokenRef: {secretName: statuses, key: token}}"), expect
}

func TestACommitIsGreenOnlyOnceArgoCDHasDeployedIt(t *testing.T) {
	w := newWorld(t)
	repoURL, annotation, expect := w.serveStatuses()
	commit := func(manifest string) string {
		return w.commit("config", map[string]string{"teams/cart.yaml": "{name: cart, team: web}", "cart/a.yaml": manifest})
	}
	first := commit("{apiVersion: v1, kind: ConfigMap, metadata: {name: cart}}")
	w.startArgoCD()
	w.applyDemo(demoFiles(repoURL), demoAutomated, inTemplate("spec: {source: {repoURL: '"+repoURL+"', targetRevision: main, path: cart}}"))
	w.startController(notifying)
	w.waitForPhase(demo, setclient.Ready)
	w.patch(kindSet, demo, annotation)
	const pending, success = "pending: Waiting for the Applications to be ready", "success: 1 of 1 Applications ready"
	expect(first, success)

	// The Application stays Synced and Healthy until Argo CD looks again.
	broken := commit("apiVersion: v1\nkind: ConfigMap\nmetadata: [\n")
	w.refreshSet(demo)
	expect(broken, pending)
	w.refreshApplication("cart")
	expect(broken, pending, `failure: ComparisonError in cart: Failed to unmarshal "a.yaml": line 3: did not find expected node content`)
}

func TestACommitGetsAStatus(t *testing.T) {
	w := newWorld(t)
	repoURL, annotation, expect := w.serveStatuses()
	c := w.startController(notifying)
	sound := w.commitTeams(ledgerSound)
	w.applyDemo(demoFiles(repoURL), demoPathFromFile, annotation)
	const pending, success = "pending: Waiting for the Applications to be ready", "success: 2 of 2 Applications ready"
	expect(sound, pending)
	w.markHealthy("cart", "ledger")
	expect(sound, pending, success)

	garbled := w.commitTeams(ledgerGarbled)
	w.refreshSet(demo)
	const failure = "failure: InvalidParameters in teams/ledger.yaml:3: found unexpected end of stream"
	expect(garbled, failure)
	w.waitForRecord(garbled[:12], true)
	w.assertNoWrites(demoQuiet, c.restart)
	expect(garbled, failure)
	expect(sound, pending, success)
	assert.NotContains(t, strings.Join(c.writes(), "\n"), http.MethodDelete, "the record passes from one commit to the next")
}

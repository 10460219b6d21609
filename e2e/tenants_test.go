package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func TestATokenAppearsNowhere(t *testing.T) {
	const token = "hunter2hunter2"
	w := newWorld(t)
	metrics := w.unusedAddress()
	c := w.startController(func(s *controllerSetup) { s.MetricsAddr = metrics })
	echoing := w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		http.Error(reply, fmt.Sprintf("cannot serve %s with %s %s", request.URL, password, request.Header.Get("Authorization")), http.StatusBadGateway)
	})
	withToken := func(url string) string { return strings.Replace(url, "://", "://bot:"+token+"@", 1) }
	w.commitDemoFiles("cart", "ledger")
	w.apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: repo, labels: {argocd.argoproj.io/secret-type: repository}}
stringData: {url: %s/stored, username: bot, password: %s}`, echoing, token))
	w.applyDemo(strings.Join([]string{
		demoFiles(withToken(w.gitURL) + "/config"),
		demoFiles(withToken(w.gitURL) + "/absent"),
		demoFiles(withToken(echoing) + "/config"),
		demoFiles(withToken(w.gitURL) + ":malformed/config"),
		demoFiles(echoing + "/config?private_token=" + token),
		demoFiles(echoing + "/stored"),
		fmt.Sprintf(`{pullRequest: {github: {api: %q, owner: shop, repo: cart, tokenRef: {secretName: repo, key: password}}}}`, echoing),
	}, ","))
	w.markApplication("cart", fmt.Sprintf(`conditions: [{type: ComparisonError, message: "cannot fetch %s"}]`, withToken(echoing)))
	w.markDegraded("ledger", "cannot reach "+withToken(echoing))
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, 8, set.Status.Summary.Failed)
		for _, failure := range set.Status.Failures {
			assert.Positive(t, w.demoEvents(failure.Reason), failure.Reason)
		}
	})

	for place, text := range map[string]string{
		"status": asJSON(t, w.get(kindSet, demo).Object["status"]), "Events": asJSON(t, w.events(demo)),
		"metrics": w.readEndpoint(metrics, "/metrics"), "log": c.logs.String(),
	} {
		assert.NotEmpty(t, text, place)
		assert.NotContains(t, text, token, place)
		assert.NotContains(t, text, "Ym90Omh1bnRlcjJodW50ZXIy", "%s has the Basic header", place)
	}
}

func TestAProjectsCredentialServesNoOtherProject(t *testing.T) {
	w := newWorld(t)
	w.startController()
	private := w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "for-shop-only" {
			http.Error(reply, "who are you?", http.StatusUnauthorized)
			return
		}
		w.git.ServeHTTP(reply, request)
	}) + "/config"
	commit := w.commitDemoFiles("cart")
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: shop}
spec: {}`)
	w.applyDemo(demoFiles(private), `spec: {template: {spec: {project: shop}}}`)
	w.waitForDemoReason("generators[0].git", appsetstatus.ReasonUnauthorized)
	w.apply(`
apiVersion: v1
kind: Secret
metadata: {name: repo, labels: {argocd.argoproj.io/secret-type: repository}}
stringData: {project: shop, username: bot, password: for-shop-only, url: "` + private + `"}`)
	w.waitForApplications("cart")

	for name, tc := range map[string]struct{ project, revision string }{
		"other-project": {"default", "main"}, "fetched-commit": {"default", commit}, "templated-project": {`{{"shop"}}`, "main"},
	} {
		w.applyDemo(strings.Replace(demoFiles(private), "main", tc.revision, 1),
			fmt.Sprintf(`{metadata: {name: %s}, spec: {template: {metadata: {name: %[1]s}, spec: {project: %q}}}}`, name, tc.project))
		w.waitForReasons(name, demoReasons{"generators[0].git": "Unauthorized"})
	}
	assert.Equal(t, []string{"cart"}, w.applicationNames())
}

func TestFilesBehindSubmodulesAndSymlinksAreFound(t *testing.T) {
	w := newWorld(t)
	w.startController(func(s *controllerSetup) { s.Git.NewGlobbing = true }) // A pathspec does not look into submodules.
	vendored := w.commit("vendor", map[string]string{"search.yaml": demoRow("search")})
	_, err := w.git.Push("config", gitserver.Change{
		Files:      map[string][]byte{"teams/cart.yaml": []byte(demoRow("cart")), "shared/ledger.txt": []byte(demoRow("ledger"))},
		Symlinks:   map[string]string{"teams/ledger.yaml": "../shared/ledger.txt"},
		Submodules: map[string]gitserver.Submodule{"teams/vendor": {URL: w.gitURL + "/vendor", Commit: vendored}},
	})
	require.NoError(t, err)
	w.applyDemo(strings.Replace(demoFiles("$GIT/config"), "*.yaml", "**/*.yaml", 1))
	assert.Empty(t, w.waitForObserved(demo).Status.Failures)
	assert.Equal(t, []string{"cart", "ledger", "search"}, w.applicationNames())
}

// tenantOf returns the world as seen from a new namespace.
func tenantOf(w *world, suffix string) *world {
	tenant := *w
	tenant.namespace += suffix
	w.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: " + tenant.namespace + "}")
	w.t.Cleanup(tenant.checkInvariants)
	return &tenant
}

func TestSetsInOtherNamespaces(t *testing.T) {
	w := newWorld(t)
	tenant, stranger := tenantOf(w, "-team-a"), tenantOf(w, "-stranger")
	stranger.applyDemo(demoList("cart"))
	w.startController(func(s *controllerSetup) { s.SetNamespaces, s.SCM.Enabled = []string{w.namespace + "-team-*"}, false })

	w.applyDemo(demoList("cart"))
	tenant.makeDemoReady([]string{"cart"}, `spec: {template: {metadata: {namespace: $NAMESPACE-elsewhere}}}`)
	w.waitForReasons(demo, demoReasons{"cart": "Progressing"})
	assert.Empty(t, stranger.applicationNames())
	assert.Empty(t, stranger.set(demo).Status.Conditions)

	tenant.apply("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: own}\ndata: {hook: 'return {status = \"Healthy\"}'}")
	tenant.patch(kindSet, demo, demoAnnotation(appsetstatus.AnnotationHealth, "own/hook"))
	_, why := tenant.waitForPhase(demo, setclient.Stalled).Verdict()
	assert.Contains(t, why, `no ConfigMap "own" in namespace `+w.namespace)
}

func TestATenantSendsTokensOnlyToAllowedHosts(t *testing.T) {
	w := newWorld(t)
	var sent atomic.Value
	var strayed atomic.Int32
	allowed := w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		sent.Store(request.Header.Get("Authorization"))
		_, _ = fmt.Fprint(reply, "[]")
	})
	other := w.serveHTTP(func(http.ResponseWriter, *http.Request) { strayed.Add(1) })
	tenant := tenantOf(w, "-team")
	w.startController(func(s *controllerSetup) {
		s.SetNamespaces, s.SCM.AllowedProviders = []string{tenant.namespace}, []string{allowed}
	})
	w.apply("apiVersion: v1\nkind: Secret\nmetadata: {name: token}\nstringData: {token: of-home}")
	tenant.apply("apiVersion: v1\nkind: Secret\nmetadata: {name: token}\nstringData: {token: of-tenant}")
	const pullRequests = `{pullRequest: {github: {api: %q, owner: shop, repo: cart, tokenRef: {secretName: token, key: token}}}}`
	const repositories = `{scmProvider: {gitea: {api: %q, owner: shop, tokenRef: {secretName: token, key: token}}}}`

	for _, generator := range []string{
		fmt.Sprintf(pullRequests, other),
		fmt.Sprintf(repositories, other),
		fmt.Sprintf(`{matrix: {generators: [{list: {elements: [{api: %q}]}}, %s]}}`, other, fmt.Sprintf(pullRequests, "{{.api}}")),
	} {
		tenant.applyDemo(generator)
		_, why := tenant.waitForPhase(demo, setclient.Stalled).Verdict()
		assert.Contains(t, why, "--allowed-scm-providers")
	}
	tenant.applyDemo(fmt.Sprintf(pullRequests, allowed))
	tenant.waitForPhase(demo, setclient.Ready)
	assert.Equal(t, "Bearer of-tenant", sent.Load())
	assert.Zero(t, strayed.Load())
}

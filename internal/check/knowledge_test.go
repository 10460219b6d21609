package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

var placed = appSet("s", listOf(`{name: plain}, {name: known, project: shop, cluster: prod},
    {name: no-project, project: ghost, cluster: prod}, {name: no-cluster, project: shop, cluster: lost}`))

func TestWhatIsNotKnownNeitherPassesNorFails(t *testing.T) {
	const unknown = "NotChecked"
	for name, test := range map[string]struct {
		given                              string
		complete                           bool
		plain, known, noProject, noCluster string
	}{
		"nothing":       {"", false, "Valid", unknown, unknown, unknown},
		"projects only": {project("shop"), false, "Valid", unknown, unknown, unknown},
		"clusters only": {clusterSecret("prod"), false, "Valid", unknown, unknown, unknown},
		"both":          {project("shop") + clusterSecret("prod"), false, "Valid", "Valid", unknown, unknown},
		"complete":      {project("shop"), true, "Valid", "InvalidDestination", "ProjectNotFound", "InvalidDestination"},
		"under SOPS":    {project("shop") + clusterSecret("prod") + "sops: {version: 3}\n", false, "Valid", unknown, unknown, unknown},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, files{"set.yaml": placed, "given.yaml": test.given})
			want := map[string]string{"plain": test.plain, "known": test.known, "no-project": test.noProject, "no-cluster": test.noCluster}
			assert.Equal(t, want, verdicts(runOffline(t, check.Options{Complete: test.complete})))
		})
	}
}

func TestGeneratorsThatCannotRunAreNotChecked(t *testing.T) {
	for _, generators := range []string{
		"[{clusters: {}}]", gitFiles("main"),
		"[{pullRequest: {github: {owner: a, repo: b}}}]",
		"[{plugin: {configMapRef: {name: inventory}}}]",
		"[{clusterDecisionResource: {configMapRef: duck, name: all}}]",
		"[{merge: {mergeKeys: [name], generators: [{list: {elements: [{name: a}]}}, {clusters: {}}]}}]",
	} {
		inDirectory(t, files{"set.yaml": appSet("s", generators)})
		result := runOffline(t, check.Options{})
		require.Equal(t, check.Summary{NotChecked: 1}, result.Summary, generators)
		for _, condition := range result.Sets[0].Applications[0].Conditions {
			assert.EqualValues(t, "Unknown NotChecked", string(condition.Status)+" "+string(condition.Reason), generators)
		}
	}
}

func TestARefusalIsNoFailureWithoutTheControllersCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	inDirectory(t, files{"set.yaml": appSet("s", fmt.Sprintf(`
  - git: {repoURL: "%[1]s/private.git", revision: main, directories: [{path: "*"}]}
  - pullRequest: {gitea: {api: %[1]q, owner: a, repo: b}}
  - pullRequest: {gitea: {api: %[1]q, owner: a, repo: b, tokenRef: {secretName: token, key: token}}}`, server.URL))})
	result, err := check.Run(t.Context(), []string{"."}, check.Options{})
	require.NoError(t, err)
	assert.Equal(t, check.Summary{NotChecked: 3}, result.Summary, findings(result))
}

func TestSettingsComeFromTheInputs(t *testing.T) {
	inDirectory(t, files{
		"set.yaml": appSet("s", gitFiles("main")), "apps/a.yaml": "name: a", "apps/deep/b.yaml": "name: b",
		"params.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cmd-params-cm}, data: {` + check.SettingNewGlobbing + `: "true"}}`,
	})
	options := check.Options{Repositories: map[string]string{repoURL: "."}}
	assert.Len(t, verdicts(runOffline(t, options)), 1)
	options.Settings = map[string]string{check.SettingNewGlobbing: "false"}
	assert.Len(t, verdicts(runOffline(t, options)), 2)
}

func TestTwoSetsCannotShareAName(t *testing.T) {
	inDirectory(t, files{"a.yaml": appSet("a", listOf("{name: cart}")), "b.yaml": appSet("b", listOf("{name: cart}, {name: mail}"))})
	assert.Equal(t, []string{`b.yaml:7: error: metadata.name: the ApplicationSet "a" (a.yaml:1) generates an Application of this name too`},
		findings(runOffline(t, check.Options{Complete: true})))
}

// mockCluster answers GET requests by path, with 403 for an empty reply, and fails the test on any other method.
func mockCluster(t *testing.T, replies map[string]string) *rest.Config {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		w.Header().Set("Content-Type", "application/json")
		switch reply, ok := replies[r.URL.Path]; {
		case !ok:
			w.WriteHeader(http.StatusNotFound)
		case reply == "":
			w.WriteHeader(http.StatusForbidden)
		default:
			_, _ = w.Write([]byte(reply))
		}
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func argoCDReplies() map[string]string {
	const argo = "/apis/argoproj.io/v1alpha1/namespaces/argocd/"
	owned := func(name, owner string) string {
		return fmt.Sprintf(`{"metadata": {"name": %q, "namespace": "argocd", "ownerReferences": [
			{"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": %q, "controller": true}]}}`, name, owner)
	}
	return map[string]string{
		argo + "appprojects/default": `{"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "default"},
			"spec": {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}}`,
		argo + "applications": `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": [` +
			owned("taken", "other") + "," + owned("moved", "old") + "," + owned("plain", "s") + `, {"metadata": {"name": "by-hand", "namespace": "argocd"}}]}`,
		"/api/v1/namespaces/argocd/secrets": `{"apiVersion": "v1", "kind": "SecretList", "items": [{
			"metadata": {"name": "prod", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}", "region": "eu"}},
			"data": {"name": "cHJvZA==", "server": "aHR0cHM6Ly9wcm9k"}}]}`,
	}
}

func TestAClusterSuppliesWhatTheInputsLack(t *testing.T) {
	inDirectory(t, files{
		"set.yaml": strings.Replace(placed, "{name: plain}", "{name: plain}, {name: taken}, {name: moved}, {name: by-hand}", 1),
		"old.yaml": appSet("old", listOf("")) + project("shop"),
	})
	replies := argoCDReplies()
	result := runOffline(t, check.Options{Cluster: mockCluster(t, replies)})
	assert.Equal(t, map[string]string{
		"plain": "Valid", "known": "Valid", "moved": "Valid", "by-hand": "Valid",
		"no-project": "ProjectNotFound", "no-cluster": "InvalidDestination", "taken": "OwnedByOther",
	}, verdicts(result))
	assert.Equal(t, 2, result.Summary.Warnings, "one for the move and one for the adoption")

	replies = argoCDReplies()
	replies["/api/v1/namespaces/argocd/secrets"] = ""
	assert.Equal(t, "NotChecked", verdicts(runOffline(t, check.Options{Cluster: mockCluster(t, replies)}))["no-cluster"])
}

func TestAClusterThatDoesNotAnswerVoidsTheCheck(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	defer server.Close()
	inDirectory(t, files{"set.yaml": placed})
	_, err := check.Run(t.Context(), []string{"."}, check.Options{Cluster: &rest.Config{Host: server.URL}})
	assert.ErrorContains(t, err, "reading the cluster")
}

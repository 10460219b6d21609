package webhook

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

var packagePublished = delivery{`{"action": "published", "package": {"name": "team/platform", "package_type": "CONTAINER",
	"owner": {"login": "Shop"}, "package_version": {"container_metadata": {"tag": {"name": "v1.2.3"}}}}}`, []string{"X-GitHub-Event", "package"}}

func artifactAt(url, revision string) string {
	return fmt.Sprintf(`{oci: {repoURL: %q, revision: %q}}`, url, revision)
}

func TestWhichSetsAPublishedPackageRefreshes(t *testing.T) {
	const url = "oci://ghcr.io/shop/team/platform"
	for generator, want := range map[string]bool{
		artifactAt(url, "v1.2.3"):                              true,
		artifactAt(url, "^1.2.0"):                              true,
		artifactAt("oci://GHCR.IO/Shop/Team/Platform/", "1.x"): true,
		`{matrix: {generators: [{list: {elements: [{v: v1.2.3}]}}, ` + artifactAt(url, "{{.v}}") + `]}}`: true,
		artifactAt(url, "1.2.3"):                                     false,
		artifactAt(url, "~1.1.0"):                                    false,
		artifactAt(url+"-old", "v1.2.3"):                             false,
		artifactAt("oci://example.com/shop/team/platform", "v1.2.3"): false,
		`{git: {repoURL: "` + url + `", revision: v1.2.3}}`:          false,
		`{plugin: {}}`: false,
	} {
		f := newFixture(t, generator, secret("argocd-secret", map[string]string{gitHubSecret: "hub"}))
		status, refreshed := f.deliver(t.Context(), signed(packagePublished, "hub"))
		assert.Equal(t, http.StatusOK, status, generator)
		assert.Equal(t, want, refreshed, generator)
	}
}

func TestPackageEventsThatRefreshNothing(t *testing.T) {
	for name, test := range map[string]struct {
		secret   string
		delivery delivery
		status   int
	}{
		"no secret is set": {"", signed(packagePublished, ""), http.StatusBadRequest},
		"unsigned":         {"hub", packagePublished, http.StatusBadRequest},
		"no owner":         {"hub", signed(packagePublished.replacing("Shop", ""), "hub"), http.StatusBadRequest},
		"another action":   {"hub", signed(packagePublished.replacing("published", "updated"), "hub"), http.StatusOK},
		"an npm package":   {"hub", signed(packagePublished.replacing("CONTAINER", "npm"), "hub"), http.StatusOK},
		"no tag":           {"hub", signed(packagePublished.replacing("v1.2.3", ""), "hub"), http.StatusOK},
	} {
		f := newFixture(t, artifactAt("oci://ghcr.io/shop/team/platform", "*"), secret("argocd-secret", map[string]string{gitHubSecret: test.secret}))
		status, refreshed := f.deliver(t.Context(), test.delivery)
		assert.Equal(t, test.status, status, name)
		assert.False(t, refreshed, name)
	}
}

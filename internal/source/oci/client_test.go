package oci

import (
	"archive/tar"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

func (r *testRegistry) afresh(revision string) git.Request {
	return git.Request{URL: r.repoURL(), Revision: revision, ListedAfter: time.Now()}
}

func TestRevisions(t *testing.T) {
	r := newRegistry(t)
	digests := map[string]string{}
	for _, tag := range []string{"latest", "v1.0.0", "1.2.0", "1.10.0_build.7", "1.11.0-rc.1", "2.0.0", "2.x"} {
		digests[tag] = r.push(t, tag, layerOf(t, file("version", tag)))
	}
	c := r.client(t, Options{})
	for revision, tag := range map[string]string{
		"latest": "latest", "v1.0.0": "v1.0.0", digests["1.2.0"]: "1.2.0", "1.10.0+build.7": "1.10.0_build.7",
		"1.x": "1.10.0_build.7", "~1.2.0": "1.2.0", ">=1.0.0-0 <2.0.0": "1.11.0-rc.1", "*": "2.0.0", "2.x": "2.x",
	} {
		tree, err := c.Open(t.Context(), r.afresh(revision))
		require.NoError(t, err, revision)
		assert.Equal(t, digests[tag], tree.Commit(), revision)
	}
	for _, test := range []struct {
		revision, mentions string
		reason             appsetstatus.Reason
	}{
		{"1.0.0", "404", appsetstatus.ReasonSourceUnavailable},
		{"^3", "no tag is in the range", appsetstatus.ReasonSourceUnavailable},
		{"", "revision is missing", appsetstatus.ReasonInvalidGenerator},
		{"../../other/manifests/latest", "not a tag", appsetstatus.ReasonInvalidGenerator},
	} {
		_, err := c.Open(t.Context(), r.afresh(test.revision))
		requireFailure(t, err, test.reason, test.mentions)
	}

	r.answer("/manifests/2.x", http.StatusBadGateway, nil)
	_, err := c.Open(t.Context(), r.afresh("2.x"))
	requireFailure(t, err, appsetstatus.ReasonSourceUnavailable, "502")
}

func TestResolveFindsWhatToPin(t *testing.T) {
	r := newRegistry(t)
	digests := map[string]string{}
	for _, tag := range []string{"latest", "1.2.0", "1.10.0_build.7", "2.0.0"} {
		digests[tag] = r.push(t, tag, layerOf(t, file("version", tag)))
	}
	chart := func(revision string) git.Request {
		return git.Request{URL: r.Listener.Addr().String() + "/shop", Chart: "apps", Revision: revision}
	}
	c := r.client(t, Options{})
	ofCharts := newClientWith(t, Options{}, secret("repository", "url", chart("").URL, "type", "helm", "enableOCI", "true", "insecure", "true"))
	for name, test := range map[string]struct {
		client  *Client
		request git.Request
		want    git.Resolution
	}{
		"a tag":   {c, r.afresh("latest"), git.Resolution{Pin: digests["latest"], Revision: digests["latest"]}},
		"a range": {c, r.afresh("~1.2"), git.Resolution{Pin: "1.2.0", Revision: digests["1.2.0"]}},
		"a chart": {ofCharts, chart("1.x"), git.Resolution{Pin: "1.10.0+build.7", Revision: "1.10.0+build.7"}},
	} {
		got, err := test.client.Resolve(t.Context(), test.request)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, got, name)
	}
	assert.Zero(t, r.count("/blobs/"), "nothing is pulled")
	_, err := ofCharts.Resolve(t.Context(), chart("^3"))
	requireFailure(t, err, appsetstatus.ReasonSourceUnavailable, "no tag is in the range")
}

func TestSetsShareALookUpAndAPullUntilARefresh(t *testing.T) {
	r := newRegistry(t)
	first := r.push(t, "v1", layerOf(t, file("a", "")))
	c := r.client(t, Options{})
	digestFor := func(request git.Request) string {
		tree, err := c.Open(t.Context(), request)
		if !assert.NoError(t, err) {
			return ""
		}
		return tree.Commit()
	}
	request := r.afresh("v1")
	var sets sync.WaitGroup
	for range 100 {
		sets.Go(func() { assert.Equal(t, first, digestFor(request)) })
	}
	sets.Wait()
	assert.Equal(t, 1, r.count("/manifests/v1"))
	assert.Equal(t, first, digestFor(r.afresh("v1")))
	assert.Equal(t, 1, r.count("/blobs/"))

	moved := r.push(t, "v1", layerOf(t, file("b", "")))
	assert.Equal(t, first, digestFor(request))
	assert.Equal(t, moved, digestFor(r.afresh("v1")))
}

func TestWhatAnArtifactLists(t *testing.T) {
	r := newRegistry(t)
	r.push(t, "v1", layerOf(t,
		member{tar.TypeDir, "./", ""}, member{tar.TypeDir, "./apps/bare/", ""}, file("./apps/cart/app.yaml", "old"),
		file("apps/cart/app.yaml", "cart"), file("/rooted", ""), member{tar.TypeFifo, "pipe", ""}, member{tar.TypeLink, "hard", "./apps/cart/app.yaml"},
		link("alias", "apps/cart"), link("apps/up", ".."), link("broken", "nowhere"), link("loop", "loop"), link("out", "apps/up/.."),
	), static.NewLayer([]byte("{}"), "application/vnd.cncf.helm.chart.provenance.v1.prov"))
	tree, err := r.client(t, Options{}).Open(t.Context(), r.afresh("v1"))
	require.NoError(t, err)
	assert.Equal(t, []string{"apps", "apps/bare", "apps/cart"}, tree.Directories())
	assert.Equal(t, []string{"alias/app.yaml", "apps/cart/app.yaml", "broken", "hard", "loop", "out", "rooted"}, tree.Files())
	for _, path := range []string{"alias/app.yaml", "apps/cart/app.yaml", "hard"} {
		content, err := tree.ReadFile(path, 4)
		require.NoError(t, err)
		assert.Equal(t, "cart", string(content))
	}
	for path, mentions := range map[string]string{"broken": "to nothing", "loop": "in a loop", "out": "leads out", "apps": "not a file"} {
		_, err := tree.ReadFile(path, 4)
		requireFailure(t, err, appsetstatus.ReasonInvalidParameters, mentions)
	}
	_, err = tree.ReadFile("hard", 3)
	requireFailure(t, err, appsetstatus.ReasonLimitExceeded, "--max-git-file-bytes")
}

func TestOtherKindsOfLayer(t *testing.T) {
	r := newRegistry(t)
	r.push(t, "plain", static.NewLayer(tarOf(t, file("envs/a.yaml", "")), types.OCIUncompressedLayer))
	r.push(t, "chart", static.NewLayer(gzipped(t, tarOf(t, file("shop/envs/a.yaml", ""))), helmChartLayer))
	for _, tag := range []string{"plain", "chart"} {
		tree, err := r.client(t, Options{}).Open(t.Context(), r.afresh(tag))
		require.NoError(t, err)
		assert.Equal(t, []string{"envs/a.yaml"}, tree.Files(), tag)
	}
}

func TestAFaultyArtifactFailsWhole(t *testing.T) {
	const limit = 64 << 10
	good := file("apps/cart.yaml", strings.Repeat("x", 600))
	with := func(members ...member) []v1.Layer {
		return []v1.Layer{layerOf(t, append([]member{good}, members...)...)}
	}
	raw := func(content []byte) []v1.Layer { return []v1.Layer{static.NewLayer(content, types.OCILayer)} }
	var doubling []member
	for level := range 30 {
		here := strings.Repeat("d", level+1)
		doubling = append(doubling, link(here+"/a", "../"+here+"d"), link(here+"/b", "../"+here+"d"))
	}
	for name, test := range map[string]struct {
		layers   []v1.Layer
		mentions string
		tooLarge bool
	}{
		"a path out":           {layers: with(file("apps/../../x", "")), mentions: "leads out of the archive"},
		"a link out":           {layers: with(link("apps/x", "../../x")), mentions: "leads out of the archive"},
		"an absolute link":     {layers: with(link("x", "/x")), mentions: "leads out of the archive"},
		"a hard link out":      {layers: with(member{tar.TypeLink, "x", "../x"}), mentions: "leads to no file"},
		"a file behind a link": {layers: with(link("x", "apps"), file("x/y", "")), mentions: "is a file or a link"},
		"a file over a folder": {layers: with(file("apps", "")), mentions: "both a directory and a file"},
		"an empty archive":     {layers: []v1.Layer{layerOf(t)}, mentions: "empty"},
		"a cut archive":        {layers: raw(gzipped(t, tarOf(t, good)[:700])), mentions: "unexpected EOF"},
		"no archive":           {layers: raw([]byte("apps: [cart, ledger]")), mentions: "gzip"},
		"no layer":             {mentions: "0 layers"},
		"two layers":           {layers: append(with(), with(file("b", ""))...), mentions: "2 layers"},
		"a large layer":        {layers: raw(make([]byte, limit+1)), mentions: "the artifact is larger", tooLarge: true},
		"a layer that swells":  {layers: with(file("zeros", strings.Repeat("0", limit))), mentions: "unpacked", tooLarge: true},
		"a deep path":          {layers: with(file(strings.Repeat("d/", 2000)+"x", "")), mentions: "unpacked", tooLarge: true},
		"links that multiply":  {layers: with(doubling...), mentions: "unpacked", tooLarge: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegistry(t)
			r.push(t, "v1", test.layers...)
			reason := appsetstatus.ReasonSourceUnavailable
			if test.tooLarge {
				reason = appsetstatus.ReasonLimitExceeded
			}
			_, err := r.client(t, Options{MaxBytes: limit}).Open(t.Context(), r.afresh("v1"))
			requireFailure(t, err, reason, test.mentions)
		})
	}
}

func TestAFaultyRegistryIsNeverAShorterArtifact(t *testing.T) {
	r := newRegistry(t)
	r.push(t, "1.0.0", layerOf(t, file("a", ""), file("b", "")))
	shorter := gzipped(t, tarOf(t, file("a", "")))
	for _, path := range []string{"/v2/", "/tags/list", "/manifests/1.0.0", "/manifests/sha256:", "/blobs/"} {
		for status, reason := range map[int]appsetstatus.Reason{
			http.StatusOK: appsetstatus.ReasonSourceUnavailable, http.StatusNotFound: appsetstatus.ReasonSourceUnavailable,
			http.StatusServiceUnavailable: appsetstatus.ReasonSourceUnavailable,
			http.StatusForbidden:          appsetstatus.ReasonUnauthorized, http.StatusTooManyRequests: appsetstatus.ReasonRateLimited,
		} {
			r.answer(path, status, shorter)
			_, err := r.client(t, Options{}).Open(t.Context(), r.afresh("^1"))
			requireFailure(t, err, reason, `/shop/apps" at "^1": `)
		}
	}

	r.answer("/tags/list", http.StatusOK, []byte(strings.Repeat(" ", maxMetadataBytes+1)))
	_, err := r.client(t, Options{}).Open(t.Context(), r.afresh("^1"))
	requireFailure(t, err, appsetstatus.ReasonLimitExceeded, "tags and manifests")

	r.setGate(func(_ http.ResponseWriter, request *http.Request) bool {
		<-request.Context().Done()
		return true
	})
	_, err = r.client(t, Options{Timeout: 10 * time.Millisecond}).Open(t.Context(), r.afresh("^1"))
	requireFailure(t, err, appsetstatus.ReasonSourceUnavailable, "--source-timeout")
}

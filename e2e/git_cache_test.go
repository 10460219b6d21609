package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestALostGitCacheDeletesNoApplication(t *testing.T) {
	w := newWorld(t)
	w.git.AllowFilters = true
	cache := filepath.Join(t.TempDir(), "cache")
	require.NoError(t, os.Mkdir(cache, 0o700))
	cmd := w.command(cliBinary(t), "controller", "--namespace="+w.namespace, "--metrics-addr=0", "--probe-addr=0", "--webhook-addr=0")
	cmd.Env = append(cmd.Env, "TMPDIR="+cache)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test kills it.
	w.commitDemoFiles("cart", "search")
	w.applyDemo(demoFiles("$GIT/config"))
	w.waitForApplications("cart", "search")

	// Without its directory, the cache can no more be written than a full one.
	require.NoError(t, os.RemoveAll(cache))
	w.commitDemoFiles("cart", "ledger", "search")
	w.refreshSet(demo)
	w.eventually(func(t assert.TestingT) {
		if failures := w.set(demo).Status.Failures; assert.Len(t, failures, 1) {
			assert.Equal(t, appsetstatus.ReasonSourceUnavailable, failures[0].Reason, failures[0].Message)
		}
	})
	assert.Equal(t, []string{"cart", "search"}, w.applicationNames())

	require.NoError(t, os.Mkdir(cache, 0o700))
	w.refreshSet(demo)
	w.waitForApplications("cart", "ledger", "search")
}

func TestHelmChartMountsOneVolumeForTheGitCache(t *testing.T) {
	w := newWorld(t)
	for want, values := range map[string][]string{
		"git-cache": nil,
		"own":       {"--set", "extraVolumeMounts[0].name=own,extraVolumeMounts[0].mountPath=/tmp/"},
	} {
		var mounted []any
		for _, object := range w.renderChart(values...) {
			if object.GetKind() != "Deployment" {
				continue
			}
			containers, _, err := unstructured.NestedSlice(object.Object, "spec", "template", "spec", "containers")
			require.NoError(t, err)
			for _, mount := range containers[0].(map[string]any)["volumeMounts"].([]any) {
				if mount := mount.(map[string]any); filepath.Clean(mount["mountPath"].(string)) == "/tmp" {
					mounted = append(mounted, mount["name"])
				}
			}
		}
		assert.Equal(t, []any{want}, mounted)
	}
}

func TestARequestToGitEndsWithItsSet(t *testing.T) {
	w := newWorld(t)
	var arrived, open atomic.Int32
	hanging := w.serveHTTP(func(_ http.ResponseWriter, request *http.Request) {
		open.Add(1)
		defer open.Add(-1)
		arrived.Add(1)
		<-request.Context().Done()
	})
	c := w.startController(func(s *controllerSetup) { s.Limits.SourceTimeout = time.Hour })
	defer c.stop()
	for i := range 3 {
		w.applyDemo(demoFiles(fmt.Sprint(hanging, "/repo", i)))
		w.eventually(func(t assert.TestingT) {
			assert.EqualValues(t, i+1, arrived.Load())
			assert.EqualValues(t, 1, open.Load(), "an edit ends the earlier request")
		})
	}
	w.delete(kindSet, demo)
	w.eventually(func(t assert.TestingT) { assert.Zero(t, open.Load()) })
}

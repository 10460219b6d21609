package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const shopChart = "testdata/helm/shop"

// newWorldWithHelm4 skips the test for Helm 3, which does not wait on custom resources.
func newWorldWithHelm4(t *testing.T) *world {
	w := newWorld(t)
	if version := runCommand(t, w.helmCommand("version", "--short")).stdout; strings.HasPrefix(version, "v3.") {
		t.Skipf("Helm %s does not use kstatus", version)
	}
	return w
}

func (w *world) assertStillWaiting(programs ...*background) {
	w.t.Helper()
	w.consistently(2*time.Second, func(t assert.TestingT) {
		for _, program := range programs {
			assert.False(t, program.exited(), "%v has returned", program.cmd.Args)
		}
	})
}

func TestHelmWaitsForTheApplicationsOfASet(t *testing.T) {
	w := newWorldWithHelm4(t)
	install := w.startBackground(w.helmCommand("install", "shop", shopChart, "--wait"))
	w.get(kindSet, "shop")
	w.assertStillWaiting(install) // No controller has seen the set.
	w.startController()
	w.markHealthy("cart")
	w.assertStillWaiting(install)
	w.markHealthy("till")
	require.Zero(t, install.result().exitCode, install.result().stdout)

	// Both still read Healthy, for the old path.
	upgrade := w.startBackground(w.helmCommand("upgrade", "shop", shopChart, "--wait", "--set", "path=v2"))
	for _, name := range []string{"cart", "till"} {
		w.eventually(func(t assert.TestingT) {
			assert.Equal(t, "v2", stringAt(w.get(kindApplication, name), "spec.source.path"))
		})
	}
	w.assertStillWaiting(upgrade)
	w.markHealthy("cart", "till")
	assert.Zero(t, upgrade.result().exitCode, upgrade.result().stdout)
}

func TestHelmWaitFailsOnAStalledSet(t *testing.T) {
	w := newWorldWithHelm4(t)
	w.startController()
	install := w.startBackground(w.helmCommand("install", "shop", shopChart, "--wait", "--timeout=80s", "--set", "parameter=nmae"))
	w.waitForPhase("shop", setclient.Stalled)
	assert.NotZero(t, install.result().exitCode)
	assert.Contains(t, install.result().stdout, "status: Failed")
}

func TestKubectlWaitsForTheReadyCondition(t *testing.T) {
	kubectl := requireTool(t, "kubectl")
	w := newWorld(t)
	w.startController()
	w.apply(chartSet("shop", "", "v1", "cart"))
	wait := w.startBackground(w.command(kubectl, "wait", "--for=condition=Ready", "--timeout=5m", "applicationset/shop"))
	w.waitForPhase("shop", setclient.Progressing)
	w.assertStillWaiting(wait)
	w.markHealthy("cart")
	assert.Zero(t, wait.result().exitCode, wait.result().stdout)
}

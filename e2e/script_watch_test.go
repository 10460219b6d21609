package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/internal/argo/setscript"
)

func TestControllerNoticesThatItsScriptHasGone(t *testing.T) {
	w := newWorld(t)
	address := podAddress(t)
	running := w.startController(func(setup *controllerSetup) { setup.MetricsAddr = address })
	waitFor := func(missing int, reason string) {
		w.eventually(func(t assert.TestingT) {
			metrics, _ := fetchText(address, "/metrics")
			assert.Contains(t, metrics, fmt.Sprintf("appsetstatus_health_script_missing{namespace=%q} %d", w.namespace, missing))
			assert.Contains(t, asJSON(w.t, w.events("argocd-cm")), reason)
		})
	}
	waitFor(0, "")
	assert.Empty(t, w.events("argocd-cm"), "nobody has asked for the script")

	running.stop()
	running.setup.ExpectHealthScript = true
	running.start()
	waitFor(1, "HealthScriptMissing")
	script := asJSON(t, map[string]map[string]string{"data": {setscript.Key: setscript.Source()}})
	w.patch(kindConfigMap, "argocd-cm", script)
	waitFor(0, "HealthScriptRestored")

	running.stop()
	running.setup.ExpectHealthScript = false
	running.start()
	waitFor(0, "")
	w.patch(kindConfigMap, "argocd-cm", "data: null")
	waitFor(1, "")
}

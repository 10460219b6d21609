package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// useExampleHook installs one of examples/hooks, and returns the change that makes a set use it.
func useExampleHook(w *world, annotation, name string) string {
	manifest, err := os.ReadFile("../examples/hooks/" + name + ".yaml")
	require.NoError(w.t, err)
	w.apply(strings.Replace(string(manifest), "namespace: argocd", "namespace: $NAMESPACE", 1))
	return demoAnnotation(annotation, name+"/health.lua")
}

func storeHook(w *world, source string) {
	w.apply(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hooks}\ndata: {hook.lua: %q}", source))
}

func TestTheMostlyReadyHook(t *testing.T) {
	w := newWorld(t)
	w.startController()
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("app-", i))
	}
	w.applyDemo(demoList(names...), useExampleHook(w, appsetstatus.AnnotationHealth, "mostly-ready"))
	w.markDegraded(names[0], "crashing")
	w.markHealthy(names[2:]...)
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.Equal(t, 18, set.Status.Summary.Ready) })
	assert.EqualValues(t, "Progressing", w.demoHealth().Status)
	w.markHealthy(names[1])
	assert.Equal(t, "19 of 20 ready, 19 needed", w.waitForDemoHealth("Healthy").Message)
	w.markDegraded(names[1], "crashing")
	w.waitForDemoHealth("Degraded")
}

func TestTheCriticalOnlyHook(t *testing.T) {
	w := newWorld(t)
	w.startArgoCD()
	w.startController()
	w.commit("apps", map[string]string{"v1/db/pod.yaml": podManifest("db"), "v1/blog/pod.yaml": podManifest("blog")})
	w.releaseParent(map[string]string{"set.json": w.demoManifest(demoList("{name: db, team: critical}", "blog"), demoAutomated,
		`spec: {template: {metadata: {labels: {tier: "{{.team}}"}}}}`, useExampleHook(w, appsetstatus.AnnotationHealth, "critical-only"))})
	w.markPodFailed("blog", "crashing")
	w.waitForReasons(demo, demoReasons{"db": "Progressing", "blog": "Degraded"})
	assert.EqualValues(t, "Progressing", w.demoHealth().Status)
	w.waitForParentHealth("Progressing")
	w.markPodReady("db")
	w.waitForParentHealth("Healthy")
	w.markPodFailed("db", "disk full")
	w.waitForParentHealth("Degraded")
	assert.Contains(t, w.demoHealth().Message, "db: Degraded")
}

func TestTheSuspendedIsReadyHook(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.applyDemo(demoList("paused", "stale", "sick"), useExampleHook(w, appsetstatus.AnnotationApplicationHealth, "suspended-is-ready"))
	w.markApplication("stale", "health: {status: Suspended}\nsync: {comparedTo: {source: {path: v0}}}")
	w.markApplication("paused", "health: {status: Suspended}")
	w.markDegraded("sick", "crashing")
	w.waitForReasons(demo, demoReasons{"paused": "Ready", "stale": "Progressing", "sick": "Degraded"})
}

func TestEditingAHookJudgesAgain(t *testing.T) {
	for _, annotation := range []string{appsetstatus.AnnotationHealth, appsetstatus.AnnotationApplicationHealth} {
		t.Run(annotation, func(t *testing.T) {
			w := newWorld(t)
			w.startController()
			w.applyDemo(demoList("cart"), demoAnnotation(annotation, "hooks/hook.lua"))
			assert.Contains(t, w.waitForDemoHealth("Degraded").Message, `no ConfigMap "hooks"`)
			storeHook(w, `return {status = "Healthy"}`)
			w.waitForDemoHealth("Healthy")
			storeHook(w, `return {status = "Progressing", message = "frozen"}`)
			assert.Contains(t, w.waitForDemoHealth("Progressing").Message, "frozen")
			w.delete(kindConfigMap, "hooks")
			w.waitForDemoHealth("Degraded")
		})
	}
}

func TestABrokenHookFailsItsSetAlone(t *testing.T) {
	for name, tc := range map[string]struct{ annotation, hook, source, want string }{
		"a missing key":  {appsetstatus.AnnotationHealth, "hooks/absent", "", `no key "absent"`},
		"a syntax error": {appsetstatus.AnnotationHealth, "hooks/hook.lua", "\nreturn )", "hooks/hook.lua:2"},
		"an error":       {appsetstatus.AnnotationApplicationHealth, "hooks/hook.lua", `error("out of ideas")`, "out of ideas"},
		"no verdict":     {appsetstatus.AnnotationHealth, "hooks/hook.lua", "return nil", "hooks/hook.lua"},
		"a loop":         {appsetstatus.AnnotationApplicationHealth, "hooks/hook.lua", "while true do end", "1s"},
		"too much memory": {
			appsetstatus.AnnotationHealth, "hooks/hook.lua", `local s = "x" for i = 1, 26 do s = s .. s end return {status = "Healthy"}`, "memory",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController()
			storeHook(w, tc.source)
			w.applyDemo(demoList("cart", "ledger"), demoAnnotation(tc.annotation, tc.hook), demoAnnotation(appsetstatus.AnnotationReadyWhen, "applied"))
			stalled := appsetstatus.FindCondition(w.waitForPhase(demo, setclient.Stalled).Status.Conditions, appsetstatus.ConditionStalled)
			assert.Equal(t, appsetstatus.ReasonHookFailed, stalled.Reason)
			assert.Contains(t, stalled.Message, tc.want)
			assert.Equal(t, []string{"cart", "ledger"}, w.applicationNames(), "a hook only judges")

			w.applyDemo(demoList(), `metadata: {name: bystander}`)
			w.waitForPhase("bystander", setclient.Ready)
		})
	}
}

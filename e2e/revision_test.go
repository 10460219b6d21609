package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestOnlyADeletionNeedsAPlanForTheWholeSet(t *testing.T) {
	w := newWorld(t)
	const tiered = `spec: {template: {metadata: {labels: {tier: '{{index .metadata.labels "tier"}}'}}}}`
	secret := corev1.SchemeGroupVersion.WithKind("Secret")
	controller := w.startController()
	plans := func() int { return strings.Count(controller.logs.String(), `"msg"="Planning"`) }
	w.joinFleet("east")
	w.applyLayer("apps", demoNoFinalizers, tiered)
	w.waitForApplications("east-apps")
	w.markHealthy("east-apps")
	w.waitForPhase("apps", setclient.Ready)
	before := plans()

	w.joinFleet("west")
	w.waitForReasons("apps", demoReasons{"east-apps": "Ready", "west-apps": "Progressing"})
	w.patch(secret, "east", `metadata: {labels: {tier: gold}}`)
	w.eventually(func(t assert.TestingT) {
		assert.Equal(t, "gold", w.get(kindApplication, "east-apps").GetLabels()["tier"])
	})
	w.patch(secret, "west", `metadata: {annotations: {appsetstatus.io/excused: flooded}}`)
	w.waitForReasons("apps", demoReasons{"east-apps": "Ready", "west-apps": "Excused"})
	assert.Equal(t, before, plans())

	w.delete(secret, "west")
	w.waitForApplications("east-apps")
	assert.Greater(t, plans(), before)
}

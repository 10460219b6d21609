package synchook

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestAHookIsJudgedAsArgoCDWould(t *testing.T) {
	const (
		pod      = "apiVersion: v1\nkind: Pod\n"
		once     = pod + "spec: {restartPolicy: Never}\n"
		job      = "apiVersion: batch/v1\nkind: Job\n"
		workflow = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\n"
		deleted  = "metadata: {deletionTimestamp: \"2026-01-01T00:00:00Z\"}\n"
	)
	scripts, err := health.FromConfigMap(map[string]string{"resource.customizations.health.batch_Job": `
if obj.metadata ~= nil and obj.metadata.name == "optional" then return {status = "Healthy"} end
return {status = "Degraded", message = "by the script"}`})
	require.NoError(t, err)
	for _, test := range []struct {
		manifest string
		scripts  health.Scripts
		want     Run
	}{
		{manifest: once + "status: {phase: Pending}", want: Run{Phase: Running}},
		{manifest: once + "status: {phase: Failed, message: evicted}", want: Run{Failed, "evicted"}},
		{manifest: once + deleted + "status: {phase: Succeeded}", want: Run{Phase: Succeeded}},
		{manifest: pod + "spec: {restartPolicy: Always}\nstatus: {phase: Failed}", want: Run{Phase: Absent}},
		{manifest: job, want: Run{Phase: Running}},
		{manifest: job + deleted, want: Run{Failed, deletedEarly}},
		{manifest: job + deleted + "status: {conditions: [{type: Complete}]}", want: Run{Phase: Succeeded}},
		{manifest: job + "metadata: {name: optional}\nstatus: {conditions: [{type: Failed}]}", scripts: scripts, want: Run{Phase: Succeeded}},
		{manifest: job, scripts: scripts, want: Run{Failed, "by the script"}},
		{manifest: workflow + "status: {phase: Error, message: no template}", want: Run{Failed, "no template"}},
	} {
		var hook unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(test.manifest), &hook))
		got, err := runOf(&hook, test.scripts)
		require.NoError(t, err)
		assert.Equal(t, test.want, got, test.manifest)
	}
}

// silentCluster counts the requests that it does not answer.
type silentCluster struct{ requests int }

func (s *silentCluster) RoundTrip(request *http.Request) (*http.Response, error) {
	s.requests++
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestAClusterThatDoesNotAnswerIsLeftAloneForAWhile(t *testing.T) {
	installation := argo.Installation{Reader: fake.NewFakeClient(), Namespace: "argocd"}
	synctest.Test(t, func(t *testing.T) {
		cluster := &silentCluster{}
		clusters := NewClusters(installation, nil, &rest.Config{Host: "http://127.0.0.1", Transport: cluster}, clock.RealClock{})
		app := synced(t, wholeSync, "smoke")
		app.Spec = []byte(`{"destination": {"name": "in-cluster"}}`)
		read := func() {
			_, err := clusters.Read(t.Context(), app, hooksOf(app)[0])
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}

		read()
		read()
		assert.Equal(t, 1, cluster.requests)
		time.Sleep(connectionAge + time.Second)
		read()
		assert.Equal(t, 2, cluster.requests)
	})
}

package notify

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	events "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const patience = time.Minute

// runningNotifier serves one set.
type runningNotifier struct {
	*Notifier
	t      *testing.T
	set    *argo.ApplicationSet
	events chan string
}

func startNotifier(t *testing.T, annotations, settings map[string]string) *runningNotifier {
	scheme := runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{corev1.AddToScheme, argo.AddToScheme, appsetstatus.AddToScheme} {
		require.NoError(t, add(scheme))
	}
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "shop", UID: "1", Annotations: annotations}}
	api := fake.NewClientBuilder().WithScheme(scheme).WithObjects(set,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: secretName}, Data: map[string][]byte{"token": []byte(token)}},
	).WithIndex(&appsetstatus.ApplicationSetReport{}, "metadata.name", func(o client.Object) []string { return []string{o.GetName()} }).Build()
	installation, recorder := argo.Installation{Reader: api, Namespace: "argocd"}, events.NewFakeRecorder(100)
	n := &runningNotifier{t: t, set: set, events: recorder.Events, Notifier: New(Options{
		Cache: api, API: api, Installation: installation, Application: func(string, string) *argo.Application { return nil },
		Selects: func(metav1.Object) bool { return true }, Leads: func() error { return nil },
		Providers: scm.NewClient(installation, scm.Options{Timeout: patience}), Events: recorder, Metrics: prometheus.NewRegistry(),
	})}
	n.configure(configMapName, settings)
	stopped := make(chan error)
	go func() { stopped <- n.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })
	return n
}

func (n *runningNotifier) configure(name string, data map[string]string) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name}, Data: data}
	if n.API.Create(n.t.Context(), configMap) != nil {
		require.NoError(n.t, n.API.Update(n.t.Context(), configMap))
	}
	n.Changed(nil, configMap)
}

func (n *runningNotifier) store(desired *pipeline.Desired, items ...pipeline.Item) {
	var outcomes []appsetstatus.Outcome
	for i := range items {
		outcomes = append(outcomes, items[i].Outcome)
	}
	n.Stored(n.set, new(appsetstatus.Compute(appsetstatus.Input{Outcomes: outcomes, Now: time.Now()})), desired)
}

// fail gives the set an Application that fails.
func (n *runningNotifier) fail() {
	n.store(&pipeline.Desired{}, degraded("ledger", "", "out of memory"))
}

func onFailure(service string) map[string]string {
	return map[string]string{"notifications.argoproj.io/subscribe.on-appset-failed." + service: "books"}
}

func receive(t *testing.T, from chan string) string {
	t.Helper()
	select {
	case text := <-from:
		return text
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
		return ""
	}
}

func TestAFinalRefusalWaitsForOtherSettings(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	n := startNotifier(t, onFailure("hook"), map[string]string{"service.webhook.hook": "url: " + server.URL + "/gone"})
	n.fail()
	assert.Contains(t, receive(t, n.events), "is not tried again")
	n.fail()
	assert.Never(t, func() bool { return requests.Load() > 1 }, firstRetry+2*debounce, 50*time.Millisecond)

	n.configure(configMapName, map[string]string{"service.webhook.hook": "url: " + server.URL})
	assert.Eventually(t, func() bool { return requests.Load() == 2 }, patience, 50*time.Millisecond)
}

func TestAServiceThatCannotLoadItsSettingsEndsNothing(t *testing.T) {
	t.Setenv("AWS_PROFILE", "absent")
	var logged bytes.Buffer
	logrus.SetOutput(&logged)
	defer logrus.SetOutput(os.Stderr)
	n := startNotifier(t, onFailure("awssqs"), map[string]string{"service.awssqs": newMockServices(t).definition("awssqs")})
	n.fail()
	assert.Contains(t, receive(t, n.events), `the service "awssqs" did not take a message`)

	logrus.Info("a line of the embedding program")
	assert.Regexp(t, `^[^\n]*embedding program"\n$`, logged.String())
}

func TestAPrivateCertificateIsTrusted(t *testing.T) {
	for kind, definition := range map[string]string{"webhook": "url: %s", "mattermost": "apiURL: %s"} {
		t.Run(kind, func(t *testing.T) {
			arrived := make(chan string, 1)
			server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived <- r.Method }))
			defer server.Close()
			n := startNotifier(t, onFailure(kind), map[string]string{"service." + kind: fmt.Sprintf(definition, server.URL)})
			n.fail()
			assert.Contains(t, receive(t, n.events), "did not take a message")
			require.Empty(t, arrived)

			n.configure(certificatesName, map[string]string{"127.0.0.1": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
			assert.Equal(t, http.MethodPost, receive(t, arrived))
		})
	}
}

// startAlertmanager returns its address, and what it sends to its receiver.
func startAlertmanager(t *testing.T) (address string, notified chan string) {
	binary, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		t.Skip("prometheus-alertmanager is not on PATH; see .ci/deep")
	}
	notified = make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		notified <- jsonField(body, "status") + ": " + jsonField(body, "commonAnnotations.summary")
	}))
	t.Cleanup(receiver.Close)
	config := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"{route: {receiver: hook, group_wait: 0s, group_interval: 1s}, receivers: [{name: hook, webhook_configs: [{url: '%s'}]}]}", receiver.URL), 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	address = free.Addr().String()

	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, binary, "--config.file="+config, "--storage.path="+filepath.Dir(config), "--cluster.listen-address=", "--web.listen-address="+address)
	var output strings.Builder
	cmd.Stderr = &output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		cancel()
		if _ = cmd.Wait(); t.Failed() {
			t.Log(output.String())
		}
	})
	return address, notified
}

func TestAlertmanagerOpensAndResolvesOneAlert(t *testing.T) {
	t.Parallel()
	address, notified := startAlertmanager(t)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	n := startNotifier(t, onFailure("alertmanager"), map[string]string{"service.alertmanager": fmt.Sprintf("targets: ['%s', '%s']", down.Listener.Addr(), address)})
	n.fail()
	const title = ": ApplicationSet argocd/shop: 1 Application fails with Degraded at Ready"
	assert.Equal(t, "firing"+title, receive(t, notified))
	n.store(&pipeline.Desired{}, ready("ledger", ""))
	assert.Equal(t, "resolved"+title, receive(t, notified))
	assert.Empty(t, notified)
}

package notify

import (
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/pstest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const link = "https://argo_cd.example.com"

func sendThrough(t *testing.T, s *settings, kind string, n *notice) error {
	n.to, n.source = recipientFor(kind), appsetstatus.Source{URL: "https://github.example.com/shop/config", Commit: "aaa"}
	m, err := s.format(n)
	require.NoError(t, err)
	return s.services[kind].deliver(t.Context(), m)
}

// largestNotice has the longest names and errors that a status can hold, in characters that grow when they are escaped.
func largestNotice() *notice {
	n := noticeFor("", "", "")
	n.set.Namespace, n.set.Name = strings.Repeat("n", 63), strings.Repeat("s", 253)
	app := application{Name: strings.Repeat("a", 253), Origin: strings.Repeat("é_[", 128), Message: strings.Repeat("<&\" @", 200) + "the cause"}
	n.applications = []application{app, app, app}
	return n
}

func TestEveryServiceTakesTheBuiltInMessage(t *testing.T) {
	for kind := range definitions {
		t.Run(kind, func(t *testing.T) {
			mock := newMockServices(t)
			received := func() string { return <-mock.texts }
			if kind == "gcppubsub" {
				server := pstest.NewServer()
				t.Cleanup(func() { _ = server.Close() })
				t.Setenv("PUBSUB_EMULATOR_HOST", server.Addr)
				_, err := server.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: "projects/shop/topics/books"})
				require.NoError(t, err)
				received = func() string { return string(server.Messages()[len(server.Messages())-1].Data) }
			}
			s := settingsOf("service."+kind, mock.definition(kind), "context", "argocdUrl: "+link)
			require.Empty(t, s.problems)
			titleOnly := kind == "github" || kind == "pagerdutyv2"

			require.NoError(t, sendThrough(t, s, kind, noticeFor("", "ledger", "out of memory")))
			text := received()
			assert.Contains(t, text, "ApplicationSet argocd/shop: 4 Applications fail with Degraded at Ready")
			assert.Equal(t, !titleOnly, strings.Contains(text, "out of memory"), text)
			assert.NotRegexp(t, `\{\{|<no value>`, text)

			require.NoError(t, sendThrough(t, s, kind, largestNotice()))
			text = received()
			assert.Contains(t, text, "4 Applications fail with Degraded at Ready")
			if !titleOnly {
				assert.Contains(t, text, "cd.example.com/applicationsets/")
				assert.Equal(t, kind != "pushover", strings.Contains(text, "the cause"), text)
			}
		})
	}
}

func TestARecoveryResolvesItsAlert(t *testing.T) {
	for _, kind := range []string{"opsgenie", "pagerduty", "pagerdutyv2"} {
		t.Run(kind, func(t *testing.T) {
			mock := newMockServices(t)
			s := settingsOf("service."+kind, mock.definition(kind))
			send := func(topic trigger, set string, reason appsetstatus.Reason) (open int) {
				n := noticeFor("", "ledger", "")
				n.trigger, n.set.Name, n.reason = topic, set, reason
				require.NoError(t, sendThrough(t, s, kind, n))
				for range mock.openAlerts.Range {
					open++
				}
				return open
			}
			assert.Equal(t, 1, send(onFailed, "shop", appsetstatus.ReasonDegraded))
			assert.Equal(t, 1, send(onFailed, "shop", appsetstatus.ReasonSyncFailed))
			assert.Equal(t, 2, send(onFailed, "other", appsetstatus.ReasonDegraded))
			assert.Equal(t, 1, send(onRecovered, "shop", appsetstatus.ReasonSyncFailed))
			assert.Equal(t, 1, send(onRecovered, "shop", appsetstatus.ReasonSyncFailed))
		})
	}
}

func TestWhichRefusalsAreFinal(t *testing.T) {
	for kind := range definitions {
		// The engine ignores New Relic's answer, and the other two have no refusals in the mock.
		if kind == "newrelic" || kind == "nats" || kind == "gcppubsub" {
			continue
		}
		t.Run(kind, func(t *testing.T) {
			mock := newMockServices(t)
			s := settingsOf("service."+kind, mock.definition(kind))
			for status, final := range map[int32]bool{http.StatusBadRequest: true, http.StatusServiceUnavailable: false} {
				if kind == "opsgenie" && !final {
					status = http.StatusNotImplemented // Its client would itself try a 503 for 15 seconds.
				}
				mock.refusal.Store(status)
				err := sendThrough(t, s, kind, noticeFor("", "ledger", "request to x has failed with error code 404 : HTTP 404"))
				require.Error(t, err)
				assert.Equal(t, final, isFinal(err), "%d: %v", status, err)
			}
		})
	}
}

func TestAnAlertHasNoEmptyLabel(t *testing.T) {
	n := noticeFor("slack", "ledger", "{{.dir}} is missing")
	n.to.Recipient = ""
	m, err := settingsOf().format(n)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"alertname": "on-appset-failed", "namespace": "argocd", "applicationset": "shop"}, m.Alertmanager.Labels)
	assert.Contains(t, m.Alertmanager.Annotations["description"], "{{.dir}} is missing")
}

package notify

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const hostile = "@channel <!here> `*a*` [b](http://c) \",\"d\":{{.e}}\nf@g"

func noticeFor(service, name, message string) *notice {
	return &notice{
		trigger: onFailed, to: recipient{Service: service, Recipient: "books"}, count: 4,
		set:   &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "shop"}},
		stage: appsetstatus.Ready, reason: appsetstatus.ReasonDegraded, applications: []application{{Name: name, Origin: fileOrigin("ledger"), Message: message}},
	}
}

func TestTheBuiltInMessage(t *testing.T) {
	m, err := settingsOf("context", "appsetstatusUrl: https://sets.example.com/").format(noticeFor("slack", "ledger", "out of memory"))
	require.NoError(t, err)
	assert.Equal(t, "ApplicationSet argocd/shop: 4 Applications fail with Degraded at Ready\n"+
		"• `ledger` from `generators[0].git.files[ledger.yaml]`: `out of memory`\nand 3 more\n"+
		"Find the unhealthy resource with `argocd app get argocd/ledger`, and read its events and logs.\n"+
		"https://sets.example.com/#set=argocd/shop", m.Message)
}

func TestTextStaysText(t *testing.T) {
	s := settingsOf("service.mattermost", "{}", "service.teams-workflows", "{}", "service.email", "{}", "service.email.html", "html: true")
	for service, want := range map[string]string{
		"slack":           "`@\u200bchannel &lt;!here&gt; '*a*' [b](http://c) \",\"d\":{{.e}} f@g`",
		"mattermost":      "`@\u200bchannel <\u200b!here> '*a*' [b](http://c) \",\"d\":{{.e}} f@g`",
		"teams-workflows": "`@\u200bchannel <\u200b!here> '*a*' [b]\u200b(http://c) \",\"d\":{{.e}} f@g`",
		"email":           strings.ReplaceAll(hostile, "\n", " "),
		"html":            "@channel &lt;!here&gt; `*a*` [b](http://c) &#34;,&#34;d&#34;:{{.e}} f@g",
	} {
		n := noticeFor(service, hostile, hostile)
		n.reason = "<!here>Error"
		m, err := s.format(n)
		require.NoError(t, err)
		assert.Equal(t, 2, strings.Count(m.Message, want), "%s: %s", service, m.Message)
		assert.Contains(t, m.Email.Subject, "with hereError at")
	}
}

func FuzzQuote(f *testing.F) {
	f.Add(hostile)
	f.Add("@@all_@here<@U1>\xff")
	f.Fuzz(func(t *testing.T, text string) {
		for _, m := range []markup{markdown, slackMarkup} {
			if quoted := m.quote(text); text != "" {
				assert.Regexp(t, "^`[^`\n]+`$", quoted)
				assert.NotRegexp(t, `<[^\x{200b}]|[^\pL\pN]@[a-z]`, quoted)
			}
		}
	})
}

func TestOverrides(t *testing.T) {
	const builtIn = "ApplicationSet argocd/shop"
	for name, test := range map[string]struct {
		settings      []string
		want, mistake string
	}{
		"a template": {[]string{"template.appset-failed", "message: '{{.total}} {{(index .applications 0).name}} {{.context.env}}'", "context", "env: prod"}, "4 `ledger` prod", ""},
		"a trigger": {[]string{
			"trigger.on-appset-failed", "[{when: total > 9, send: [many]}, {when: appset != nil, send: [few]}]", "template.few", "message: few",
		}, "few", ""},
		"one that does not parse":     {[]string{"template.appset-failed", "message: '{{'"}, builtIn, "template.appset-failed"},
		"one that is not there":       {[]string{"trigger.on-appset-failed", "[{when: 'true', send: [absent]}]"}, builtIn, "template.absent: there is no such"},
		"a condition that fails":      {[]string{"trigger.on-appset-failed", "[{when: app.status.x == 1}]"}, builtIn, "trigger.on-appset-failed"},
		"mistakes in those of others": {[]string{"template.app-deployed", "{", "trigger.on-deployed", "{", "service.teams", "["}, builtIn, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m, err := settingsOf(test.settings...).format(noticeFor("slack", "ledger", ""))
			assert.True(t, strings.HasPrefix(m.Message, test.want), m.Message)
			if test.mistake == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.mistake)
			}
		})
	}
}

func TestEachAlertHasItsOwnAnnotations(t *testing.T) {
	s := settingsOf()
	for _, reason := range []appsetstatus.Reason{appsetstatus.ReasonDegraded, appsetstatus.ReasonSyncFailed} {
		n := noticeFor("slack", "ledger", "")
		n.reason = reason
		m, err := s.format(n)
		require.NoError(t, err)
		assert.Equal(t, string(reason), m.Alertmanager.Annotations["reason"])
	}
}

func TestWebhooks(t *testing.T) {
	var request *http.Request
	var body []byte
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		request = r
		body, _ = io.ReadAll(r.Body)
		if r.URL.Path == "/moved" {
			http.Redirect(reply, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer server.Close()
	send := func(definition string, more ...string) error {
		s := settingsOf(append(more, "service.webhook.hook", strings.ReplaceAll(definition, "URL", server.URL))...)
		m, err := s.format(noticeFor("hook", hostile, "cannot reach https://bot:hunter2@host with "+token))
		require.NoError(t, err)
		return s.services["hook"].deliver(t.Context(), m)
	}

	require.NoError(t, send("{url: URL, headers: [{name: Authorization, value: Bearer $token}]}"))
	assert.Equal(t, "POST application/json Bearer "+token, request.Method+" "+request.Header.Get("Content-Type")+" "+request.Header.Get("Authorization"))
	var got payload
	require.NoError(t, json.Unmarshal(body, &got))
	assert.Equal(t, application{Name: strings.ReplaceAll(hostile, "\n", " "), Origin: fileOrigin("ledger"), Message: "cannot reach https://host with ***"}, got.Applications[0])
	assert.NotContains(t, got.Text, "@channel")

	require.NoError(t, send("{url: URL, basicAuth: {username: bot, password: $token}}",
		"template.appset-failed", `webhook: {hook: {method: PUT, path: "/{{.reason}}", body: "{{toJson .title}}"}}`))
	_, password, _ := request.BasicAuth()
	assert.Equal(t, "PUT /Degraded "+token, request.Method+" "+request.URL.Path+" "+password)
	assert.True(t, json.Valid(body))

	assert.EqualError(t, send("url: URL/moved"), "HTTP 307 Temporary Redirect")
	assert.EqualError(t, send("{}"), "url is missing")
}

func TestErrorsOfServicesHoldNoCredential(t *testing.T) {
	for _, err := range []error{
		&url.Error{Op: "Post", URL: "https://chat.example.com/hooks/inline-secret", Err: io.EOF},
		errors.New("request to https://chat.example.com/hooks/inline-secret has failed with " + token),
	} {
		assert.NotRegexp(t, "inline-secret|"+token, withoutSecrets(err, settingsOf()).Error())
	}
	problems := settingsOf("service.webhook.hook", "url: https://host/$absent", "service.pigeon", "{}").problems
	require.Len(t, problems, 2)
	assert.ErrorContains(t, problems[0], "service.pigeon: service type 'pigeon' is not supported")
	assert.ErrorContains(t, problems[1], "service.webhook.hook: it has a $reference that is no key")
}

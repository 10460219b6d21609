package notify

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// endpoint is a request of a service's API, as its documentation has it.
type endpoint struct {
	// text is the path of the field that people read, if there is one.
	text string
	// limits has the most characters of fields, by path. They are required too. The path "" is the body, in bytes.
	limits map[string]int
	status int
	reply  string
}

var endpoints = map[string]endpoint{
	"POST /api/v2/alerts": {text: "0.annotations.description"},
	"POST /googlechat":    {text: "text", limits: map[string]int{"text": 4096, "": 32000}},
	"POST /annotations":   {text: "text"},
	"POST /api/v4/posts":  {text: "message", limits: map[string]int{"message": 16383}, status: http.StatusCreated},
	"POST /v2/applications/7/deployments.json": {text: "deployment.description", limits: map[string]int{
		"deployment.revision": 127, "deployment.description": 65535, "deployment.changelog": 65535, "deployment.user": 31,
	}},
	"POST /v2/alerts":               {text: "description", limits: map[string]int{"message": 130, "description": 15000, "alias": 512}, status: http.StatusAccepted},
	"POST /v2/alerts/{alias}/close": {status: http.StatusAccepted},
	"GET /incidents":                {},
	"PUT /incidents":                {},
	"POST /incidents":               {text: "incident.body.details", limits: map[string]int{"incident.title": 1024, "incident.incident_key": 255}, status: http.StatusCreated},
	"POST /v2/enqueue":              {text: "payload.summary", limits: map[string]int{"dedup_key": 255, "": 512_000}, status: http.StatusAccepted},
	"POST /1/messages.json":         {text: "message", limits: map[string]int{"message": 1024}, reply: `{"status": 1}`},
	"POST /api/v1/login":            {reply: `{"status": "success"}`},
	"POST /api/v1/chat.postMessage": {text: "text", limits: map[string]int{"text": 5000}, reply: `{"success": true}`},
	"POST /slack/chat.postMessage":  {text: "text", limits: map[string]int{"text": 40000}, reply: `{"ok": true}`},
	"POST /teams":                   {text: "text", limits: map[string]int{"": 28000, "summary": 28000}, reply: "1"},
	"POST /workflow":                {text: "attachments.0.content.body.0.text", limits: map[string]int{"": 28000}, status: http.StatusAccepted, reply: " "},
	"POST /bot7/getMe":              {reply: `{"ok": true, "result": {}}`},
	"POST /bot7/sendMessage":        {text: "text", limits: map[string]int{"text": 4096}, reply: `{"ok": true, "result": {}}`},
	"POST /v1/messages":             {text: "markdown", limits: map[string]int{"markdown": 7439, "": 7439 * 2}},
	"POST /hook":                    {text: "text"},
	"POST /sqs":                     {text: "MessageBody", limits: map[string]int{"": 256 << 10}, reply: `{"QueueUrl": "q", "MessageId": "1"}`},

	"POST /api/v3/app/installations/1/access_tokens":   {reply: `{"token": "made-up", "expires_at": "2100-01-01T00:00:00Z"}`},
	"GET /api/v3/repos/shop/config/commits/aaa/pulls":  {reply: `[{"number": 1}]`},
	"POST /api/v3/repos/shop/config/issues/1/comments": {text: "body", limits: map[string]int{"body": 65536}},
}

// telegramEntities is what Telegram's Markdown can parse, without bold, italics and links.
var telegramEntities = regexp.MustCompile("^(?:[^_*`\\[]|\\\\_|`[^`]*`)*$")

// mockServices is every service that speaks HTTP, SMTP or NATS.
type mockServices struct {
	t   *testing.T
	url string
	// refusal, unless zero, is the HTTP status of every answer.
	refusal  atomic.Int32
	requests atomic.Int32
	texts    chan string
	// openAlerts has the keys of those of Opsgenie and PagerDuty.
	openAlerts sync.Map
}

func newMockServices(t *testing.T) *mockServices {
	m := &mockServices{t: t, texts: make(chan string, 100)}
	mux := http.NewServeMux()
	for pattern, e := range endpoints {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { m.serve(e, w, r) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	fixedHostsHandler.Store(new(http.Handler(mux)))
	m.url = server.URL
	return m
}

func (m *mockServices) serve(e endpoint, w http.ResponseWriter, r *http.Request) {
	m.requests.Add(1)
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	field := func(path string) string { return cmp.Or(jsonField(body, path), r.FormValue(path)) }
	w.Header().Set("Content-Type", "application/json")
	if status := int(m.refusal.Load()); status != 0 {
		refuse(w, r, status)
		return
	}
	for path, limit := range e.limits {
		size := utf8.RuneCountInString(field(path))
		if path == "" {
			size = len(body)
		}
		assert.True(m.t, 0 < size && size <= limit, "%s: %q has %d of %d", r.Pattern, path, size, limit)
	}
	switch r.Pattern {
	case "POST /bot7/sendMessage":
		assert.Regexp(m.t, telegramEntities, field("text"))
	case "POST /1/messages.json":
		for _, name := range []string{"Limit", "Remaining", "Reset"} {
			w.Header().Set("X-Limit-App-"+name, "1")
		}
	case "POST /v2/alerts":
		m.openAlerts.Store(field("alias"), true)
	case "POST /v2/alerts/{alias}/close":
		m.openAlerts.Delete(r.PathValue("alias"))
	case "POST /incidents":
		_, duplicate := m.openAlerts.LoadOrStore(field("incident.incident_key"), true)
		assert.False(m.t, duplicate, "PagerDuty refuses a second open incident with one key")
	case "GET /incidents":
		if _, open := m.openAlerts.Load(field("incident_key")); open {
			e.reply = fmt.Sprintf(`{"incidents": [{"id": %q}]}`, field("incident_key"))
		}
	case "PUT /incidents":
		assert.Equal(m.t, "resolved", field("incidents.0.status"))
		m.openAlerts.Delete(field("incidents.0.id"))
	case "POST /v2/enqueue":
		assert.LessOrEqual(m.t, len(field("payload.summary")), 1024)
		if m.openAlerts.Store(field("dedup_key"), true); field("event_action") == "resolve" {
			m.openAlerts.Delete(field("dedup_key"))
		}
	}
	if text := field(e.text); text != "" {
		m.texts <- text
	}
	w.WriteHeader(cmp.Or(e.status, http.StatusOK))
	_, _ = io.WriteString(w, cmp.Or(e.reply, "{}"))
}

// refuse answers in the form of the request's service.
func refuse(w http.ResponseWriter, r *http.Request, status int) {
	reply := fmt.Sprintf(`{"ok": false, "error_code": %d, "error": {"code": %[1]d}, "message": "no"}`, status)
	switch final := status < 500; {
	case strings.HasPrefix(r.URL.Path, "/slack") && final:
		status, reply = http.StatusOK, `{"ok": false, "error": "channel_not_found"}`
	case r.URL.Path == "/1/messages.json":
		reply = `{"status": 0, "errors": ["user identifier is invalid"]}`
	case r.URL.Path == "/teams":
		reply = "Microsoft Teams endpoint returned HTTP error " + strconv.Itoa(status)
	case strings.HasPrefix(r.URL.Path, "/api/v1/"):
		reply = "no"
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply)
}

func jsonField(body []byte, path string) string {
	var value any
	_ = json.Unmarshal(body, &value)
	for step := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		if value = object[step]; step == "0" && len(list) > 0 {
			value = list[0]
		}
	}
	text, _ := value.(string)
	return text
}

// listen serves a protocol of lines, and returns its port.
func (m *mockServices) listen(greeting string, answer func(conn *textproto.Conn, words []string) string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(m.t, err)
	m.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for raw, err := listener.Accept(); err == nil; raw, err = listener.Accept() {
			conn := textproto.NewConn(raw)
			_ = conn.PrintfLine("%s", greeting)
			for line, err := conn.ReadLine(); err == nil; line, err = conn.ReadLine() {
				if reply := answer(conn, strings.Split(line, " ")); reply != "" {
					_ = conn.PrintfLine("%s", reply)
				}
			}
			_ = conn.Close()
		}
	}()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (m *mockServices) smtp(conn *textproto.Conn, words []string) string {
	switch refusal := m.refusal.Load(); {
	case words[0] == "RCPT" && refusal >= 500:
		return "451 try again"
	case words[0] == "RCPT" && refusal != 0:
		return "550 no such user"
	case words[0] == "DATA":
		_ = conn.PrintfLine("354 go on")
		data, _ := conn.ReadDotBytes()
		assert.NotRegexp(m.t, `[^\n]{999}`, string(data), "a line of mail has at most 998 characters")
		if letter, err := mail.ReadMessage(bytes.NewReader(data)); assert.NoError(m.t, err) {
			text, _ := io.ReadAll(quotedprintable.NewReader(letter.Body))
			m.texts <- string(text)
		}
	case words[0] == "QUIT":
		return "221 bye"
	}
	return "250 ok"
}

func (m *mockServices) nats(conn *textproto.Conn, words []string) string {
	switch words[0] {
	case "PING":
		return "PONG"
	case "PUB":
		size, _ := strconv.Atoi(words[len(words)-1])
		text := make([]byte, size)
		_, _ = io.ReadFull(conn.R, text)
		m.texts <- string(text)
	}
	return ""
}

var appKey = sync.OnceValue(func() string {
	key, _ := rsa.GenerateKey(rand.Reader, 2048)
	return strconv.Quote(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
})

// pushoverKey has the length that its client insists on.
const pushoverKey = "madeup000000000000000000000000"

// definitions has each type of service with a definition, whose recipient is recipientFor it.
var definitions = map[string]string{
	"alertmanager":    "{targets: [HOST], timeout: 60}",
	"awssqs":          "{region: eu-west-1, endpointUrl: 'URL/sqs', key: made-up, secret: $token}",
	"email":           "{host: 127.0.0.1, port: SMTP, from: argocd@example.com}",
	"gcppubsub":       "{project: shop}",
	"github":          "{appID: 1, installationID: 1, enterpriseBaseURL: 'URL/api/v3', privateKey: APPKEY}",
	"googlechat":      "{webhooks: {books: 'URL/googlechat'}}",
	"grafana":         "{apiUrl: 'URL', apiKey: $token}",
	"mattermost":      "{apiURL: 'URL', token: $token}",
	"nats":            "{url: 'nats://127.0.0.1:NATS'}",
	"newrelic":        "{apiURL: 'URL', apiKey: $token}",
	"opsgenie":        "{apiUrl: api.opsgenie.com, apiKeys: {books: $token}}",
	"pagerduty":       "{token: $token, from: argocd@example.com}",
	"pagerdutyv2":     "{serviceKeys: {books: $token}}",
	"pushover":        "{token: " + pushoverKey + "}",
	"rocketchat":      "{serverUrl: 'URL', email: argocd@example.com, password: $token}",
	"slack":           "{apiURL: 'URL/slack/', token: $token}",
	"teams":           "{recipientUrls: {books: 'URL/teams'}}",
	"teams-workflows": "{recipientUrls: {books: 'URL/workflow'}}",
	"telegram":        "{token: '7'}",
	"webex":           "{apiURL: 'URL', token: $token}",
	"webhook":         "{url: 'URL/hook'}",
}

func recipientFor(kind string) recipient {
	name := map[string]string{"email": "books@example.com", "newrelic": "7", "pushover": pushoverKey}[kind]
	return recipient{Service: kind, Recipient: cmp.Or(name, "books")}
}

func (m *mockServices) definition(kind string) string {
	return strings.NewReplacer("'URL", "'"+m.url, "HOST", strings.TrimPrefix(m.url, "http://"), "APPKEY", appKey(),
		"SMTP", m.listen("220 ready", m.smtp), "NATS", m.listen(`INFO {"max_payload": 1048576}`, m.nats)).Replace(definitions[kind])
}

package main

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// servedUI is a running appsetstatus ui.
type servedUI struct {
	t            *testing.T
	host, bearer string
	token        string
}

func startUI(t *testing.T) servedUI {
	p := start(t, "appsetstatus ui --port 0")
	p.awaitOutput(t, "token=")
	address, err := url.Parse(regexp.MustCompile(`http://\S+`).FindString(p.out.String()))
	require.NoError(t, err)
	require.Equal(t, "127.0.0.1", address.Hostname())
	token := address.Query().Get("token")
	return servedUI{t: t, host: address.Host, token: token, bearer: "Bearer " + token}
}

// send returns the reply with the first line of its body, since a stream has no end.
func (u servedUI) send(method, path, body string, headers map[string]string) (code int, header http.Header, line string) {
	request, err := http.NewRequestWithContext(u.t.Context(), method, "http://"+u.host+path, strings.NewReader(body))
	require.NoError(u.t, err)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(u.t, err)
	defer func() { _ = response.Body.Close() }()
	line, _ = bufio.NewReader(response.Body).ReadString('\n')
	return response.StatusCode, response.Header, line
}

func (u servedUI) call(method, path, body string) (code int, line string) {
	code, _, line = u.send(method, path, body, map[string]string{"Authorization": u.bearer})
	return code, line
}

func TestUIAnswersOnlyItsOwnPage(t *testing.T) {
	cluster := newMockCluster(t, managedSet("shop", readyApp("cart")))
	ui := startUI(t)
	code, header, _ := ui.send("GET", "/?token="+ui.token, "", nil)
	require.Equal(t, http.StatusOK, code)
	assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	assert.NotContains(t, cookie, ui.token)
	_, port, _ := strings.Cut(ui.host, ":")

	const refresh = "POST /api/sets/argocd/shop/refresh"
	for _, test := range []struct {
		request string
		headers map[string]string
		code    int
	}{
		{"GET /app.js", map[string]string{"Cookie": cookie}, http.StatusOK},
		{"GET /api/sets", map[string]string{"Authorization": ui.bearer, "Origin": "http://" + ui.host}, http.StatusOK},
		{"GET /", nil, http.StatusUnauthorized},
		{"GET /?token=wrong", nil, http.StatusUnauthorized},
		{"GET /app.js", map[string]string{"Cookie": cookie + "x"}, http.StatusUnauthorized},
		{"GET /api/sets", nil, http.StatusUnauthorized},
		{"GET /api/sets", map[string]string{"Cookie": cookie}, http.StatusUnauthorized},
		{refresh, map[string]string{"Cookie": cookie, "Authorization": "Bearer "}, http.StatusUnauthorized},
		{refresh, map[string]string{"Authorization": ui.bearer, "Origin": "https://example.com"}, http.StatusForbidden},
		{refresh, map[string]string{"Authorization": ui.bearer, "Origin": "http://127.0.0.1:1"}, http.StatusForbidden},
		{refresh, map[string]string{"Authorization": ui.bearer, "Origin": "null"}, http.StatusForbidden},
		{refresh, map[string]string{"Authorization": ui.bearer, "Host": "example.com:" + port}, http.StatusForbidden},
		{"GET /?token=" + ui.token, map[string]string{"Host": "example.com:" + port}, http.StatusForbidden},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		code, _, _ := ui.send(method, path, `{"uid": "uid-shop"}`, test.headers)
		assert.Equal(t, test.code, code, test)
	}
	assert.Empty(t, cluster.patches)
}

func TestUIGivesOutNoSecret(t *testing.T) {
	set := managedSet("shop", readyApp("cart"))
	set.Spec = json.RawMessage(`{"generators": [{"list": {"elements": [{"password": "hunter2"}]}}]}`)
	set.Annotations = map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
	newMockCluster(t, set)
	ui := startUI(t)
	for _, path := range []string{"/api/sets", "/api/sets/argocd/shop"} {
		_, line := ui.call("GET", path, "")
		assert.Contains(t, line, `"name":"shop"`)
		assert.NotContains(t, line, "hunter2")
	}
	// It is no proxy of the API server.
	code, _, _ := ui.send("GET", "/api/v1/namespaces/argocd/secrets?token="+ui.token, "", map[string]string{"Authorization": ui.bearer})
	assert.Equal(t, http.StatusNotFound, code)
	_, line := ui.call("GET", "/api/sets/argocd/..%2F..%2Fsecrets", "")
	assert.Contains(t, line, "no ApplicationSet")
}

func TestUIHasTheVerdictOfTheCommands(t *testing.T) {
	set := managedSet("shop", readyApp("cart"))
	set.Status.Controller = &appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: "gone"}
	newMockCluster(t, set)
	_, line := startUI(t).call("GET", "/api/sets", "")
	var update webui.Update
	require.NoError(t, json.Unmarshal([]byte(line), &update))
	shown := (*update.Sets)[0]
	assert.Equal(t, setclient.NoController, shown.Phase)
	assert.Equal(t, setclient.Ready, shown.Recorded.Phase)
}

func TestUIConfirmsOnlyWhatWasShown(t *testing.T) {
	cluster := newHoldingCluster(t)
	ui := startUI(t)
	for body, want := range map[string]string{
		`{"uid": "uid-shop", "deletions": ["old-a", "old-b"]}`: "not the list that the controller holds",
		`{"uid": "uid-shop"}`: "not the list that the controller holds",
		`{"uid": "uid-earlier", "deletions": ["old-a", "old-b", "old-c"]}`: "another set has taken the place",
	} {
		code, line := ui.call("POST", "/api/sets/argocd/shop/confirm", body)
		assert.Equal(t, http.StatusConflict, code, body)
		assert.Contains(t, line, want)
	}
	require.Empty(t, cluster.requests)
	code, line := ui.call("POST", "/api/sets/argocd/shop/confirm", `{"uid": "uid-shop", "deletions": ["old-c", "old-a", "old-b"]}`)
	require.Equal(t, http.StatusOK, code, line)
	assert.Equal(t, heldDigest, cluster.requests[0].Spec.Deletions)
}

func TestUIApprovesOnlyWhatWasShown(t *testing.T) {
	cluster, shown := newReleasingCluster(t), approvalsOf(3, "us")[0]
	ui := startUI(t)
	for _, releases := range []string{`[]`, `["` + shown + `", "` + approvalsOf(2, "eu")[0] + `"]`} {
		code, line := ui.call("POST", "/api/sets/argocd/shop/approve", `{"uid": "uid-shop", "releases": `+releases+`}`)
		assert.Equal(t, http.StatusConflict, code, line)
	}
	code, line := ui.call("POST", "/api/sets/argocd/shop/approve", `{"uid": "uid-shop", "releases": ["`+shown+`"]}`)
	require.Equal(t, http.StatusOK, code, line)
	assert.Contains(t, line, "Approved release 3")
	require.Len(t, cluster.requests, 1)
	assert.Equal(t, []string{shown}, cluster.requests[0].Spec.Approvals)
}

func TestUILinksOnlyToTheWeb(t *testing.T) {
	newMockCluster(t)
	_, errOut, code := cli(t, "ui --port 0 --argocd-url javascript:alert(1)")
	assert.Equal(t, command.ExitCouldNotRun, code)
	assert.Contains(t, errOut, "must start with https://")
}

func TestUIExtensionAsAScriptAndAnArchive(t *testing.T) {
	script, _, code := cli(t, "ui extension")
	require.Zero(t, code)
	assert.Contains(t, script, "registerResourceExtension")

	packed, _, code := cli(t, "ui extension --archive")
	require.Zero(t, code)
	unzipped, err := gzip.NewReader(strings.NewReader(packed))
	require.NoError(t, err)
	files := map[string]string{}
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[header.Name] = string(content)
	}
	assert.Equal(t, map[string]string{"resources/": "", "resources/extension-appsetstatus.js": script}, files)
}

func TestUIActionsAreAPatchForArgoCDsSettings(t *testing.T) {
	out, _, code := cli(t, "ui actions")
	require.Zero(t, code)
	var patch struct{ Data map[string]string }
	require.NoError(t, yaml.Unmarshal([]byte(out), &patch))
	var actions struct {
		Discovery   string `json:"discovery.lua"`
		Definitions []map[string]string
	}
	require.NoError(t, yaml.Unmarshal([]byte(patch.Data["resource.customizations.actions.argoproj.io_ApplicationSet"]), &actions))
	require.Len(t, actions.Definitions, 7)
	for _, action := range actions.Definitions {
		assert.Contains(t, actions.Discovery, action["name"]+" = {")
		assert.Contains(t, action["action.lua"], "return request(")
	}
}

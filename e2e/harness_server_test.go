package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// argoServer is argocd-server with our actions. Its one user is anonymous, and has the rights that a test gives.
type argoServer struct {
	*world
	address string
}

func (w *world) startArgoCDWithServer(rights ...string) *argoServer {
	s := &argoServer{w, podAddress(w.t)}
	w.patch(kindConfigMap, "argocd-cm", w.succeed("ui", "actions"))
	w.patch(kindConfigMap, "argocd-cm", `data: {users.anonymous.enabled: "true"}`)
	s.allow(rights...)
	kubeconfig, err := w.cluster.Kubeconfig(w.namespace)
	require.NoError(w.t, err)
	w.startArgoCD().StartServer(kubeconfig, s.address)
	return s
}

// allow replaces the rights. Each is RESOURCE, ACTION, OBJECT.
func (s *argoServer) allow(rights ...string) {
	var policy strings.Builder
	for _, right := range rights {
		policy.WriteString("p, role:user, " + right + ", allow\n")
	}
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-rbac-cm, labels: {app.kubernetes.io/part-of: argocd}},
  data: {policy.default: "role:user", policy.csv: ` + asJSON(s.t, policy.String()) + `}}`)
}

// waitForReply repeats a request until it has a status and a text. With a body it is a POST.
func (s *argoServer) waitForReply(path string, body []byte, status int, text string) (reply string) {
	s.t.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	s.eventually(func(t assert.TestingT) {
		request, err := http.NewRequestWithContext(s.ctx(), method, "http://"+s.address+"/api/v1/"+path, bytes.NewReader(body))
		require.NoError(s.t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = response.Body.Close() }()
		read, _ := io.ReadAll(response.Body) // A part lacks the text.
		reply = string(read)
		assert.Equal(t, status, response.StatusCode, "%s: %s", path, reply)
		assert.Contains(t, reply, text, path)
	})
	return reply
}

// runAction runs one on the set demo through its parent. Each parameter is NAME=VALUE.
func (s *argoServer) runAction(action string, status int, parameters ...string) {
	s.t.Helper()
	var pairs []map[string]string
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		pairs = append(pairs, map[string]string{"name": name, "value": value})
	}
	body, err := json.Marshal(map[string]any{
		"group": "argoproj.io", "version": "v1alpha1", "kind": "ApplicationSet", "namespace": s.namespace, "resourceName": demo,
		"action": action, "resourceActionParameters": pairs,
	})
	require.NoError(s.t, err)
	s.waitForReply("applications/platform/resource/actions/v2", body, status, "")
}

// resourcePath is where the parent gives out one of its resources.
func (s *argoServer) resourcePath(group, kind, name string) string {
	return "applications/platform/resource?version=v1alpha1&group=" + group + "&kind=" + kind + "&namespace=" + s.namespace + "&resourceName=" + name
}

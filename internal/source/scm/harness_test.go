package scm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	home      = "argocd"
	tenant    = "team"
	goodToken = "not-a-real-token"
	tokenRef  = `{"secretName":"scm","key":"token"}`
	// servedPageSize is below any size that the client asks for, as a server's own limit may be.
	servedPageSize = 2
)

type object = map[string]any

// forge is what a mock provider serves.
type forge struct {
	repos []forgeRepo
	pulls []forgePull
}

type forgeRepo struct {
	id   int
	name string
	// branches start with the default one.
	branches []string
	// files are the paths on each branch.
	files map[string][]string
}

type forgePull struct {
	number int
	branch string
	labels []string
}

func shop() *forge {
	return &forge{
		repos: []forgeRepo{
			{1, "cart", []string{"main", "release/1", "wip"}, map[string][]string{
				"main":      {"deploy/prod/app.yaml"},
				"release/1": {"deploy/prod/app.yaml"},
				"wip":       {"deploy/prod/app.yaml", "skip me.txt"},
			}},
			{2, "empty", nil, nil},
			{3, "docs", []string{"main-old", "main-older"}, map[string][]string{"main-old": {"README.md"}}},
			{4, "ledger", []string{"trunk"}, map[string][]string{"trunk": {"deploy/prod/app.yaml"}}},
		},
		pulls: []forgePull{
			{1, "feature/Größe_ändern", []string{"preview", "built"}},
			{2, "two", []string{"preview"}},
			{3, "three", nil},
			{4, "four", nil},
			{1000000, "five", []string{"built", "preview"}},
		},
	}
}

const headSHA = "356a192b7913b04c54574d18c28d46e6395428ab"

func (r forgeRepo) defaultBranch() string { return append(slices.Clone(r.branches), "")[0] }
func (r forgeRepo) sshURL() string        { return "ssh://git@git.example.com/shop/" + r.name }
func (r forgeRepo) httpsURL() string      { return "https://git-codecommit.example.com/shop/" + r.name }
func (r forgeRepo) uuid() string          { return fmt.Sprintf("00000000-0000-0000-0000-%012d", r.id) }

// sha tells the branches of a repository apart by its last digit.
func (r forgeRepo) sha(branch string) string {
	return headSHA[:39] + strconv.Itoa(slices.Index(r.branches, branch))
}

func (r forgeRepo) hasFile(branch, path string) bool { return slices.Contains(r.files[branch], path) }

func (r forgeRepo) hasDirectory(branch, path string) bool {
	return slices.ContainsFunc(r.files[branch], func(file string) bool { return strings.HasPrefix(file, path+"/") })
}

func (r forgeRepo) hasPath(branch, path string) bool {
	return r.hasFile(branch, path) || r.hasDirectory(branch, path)
}

// repo finds a repository by its name or either id.
func (f *forge) repo(name string) forgeRepo {
	for _, repo := range f.repos {
		if name == repo.name || name == strconv.Itoa(repo.id) || name == repo.uuid() {
			return repo
		}
	}
	return forgeRepo{}
}

// window returns a page of items as JSON values, and the offset of the next page or zero.
func window[T any](items []T, offset int, encode func(T) any) (values []any, next int) {
	values = []any{}
	for _, item := range items[min(offset, len(items)):min(offset+servedPageSize, len(items))] {
		values = append(values, encode(item))
	}
	if offset+servedPageSize < len(items) {
		next = offset + servedPageSize
	}
	return values, next
}

func named(names []string) []any {
	objects := []any{}
	for _, name := range names {
		objects = append(objects, object{"name": name})
	}
	return objects
}

func number(request *http.Request, parameter string) int {
	value, _ := strconv.Atoi(request.URL.Query().Get(parameter))
	return value
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// refusing answers as no service in particular, with headers given as pairs.
func refusing(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		writeJSON(w, status, object{"message": unquotable()})
	}
}

func replying(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// server is a loopback server that records its requests and can be made to fail some.
type server struct {
	*httptest.Server
	mutex    sync.Mutex
	handler  http.Handler
	requests []string
	faulty   func(request string) bool
	fault    http.Handler
}

// usedURLs keeps a port from serving two tests, because Azure's SDK remembers each URL's routes for good.
var usedURLs sync.Map

func newServer(t *testing.T, handler http.Handler) *server {
	t.Helper()
	s := &server{handler: handler}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	if _, used := usedURLs.LoadOrStore(s.URL, nil); used {
		return newServer(t, handler)
	}
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	request.Body = io.NopCloser(bytes.NewReader(body))
	description := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", request.Method, request.RequestURI, request.Header.Get("X-Amz-Target"), body)), " ")
	s.mutex.Lock()
	s.requests = append(s.requests, description)
	handler := s.handler
	if s.faulty != nil && s.faulty(description) {
		handler = s.fault
	}
	s.mutex.Unlock()
	handler.ServeHTTP(w, request)
}

// fail answers the requests that hold text by fault. It replaces an earlier fault.
func (s *server) fail(text string, fault http.Handler) {
	s.failIf(func(request string) bool { return strings.Contains(request, text) }, fault)
}

func (s *server) failIf(faulty func(string) bool, fault http.Handler) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.faulty, s.fault = faulty, fault
}

func (s *server) seen() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

func secret(namespace, name string, data map[string]string) *corev1.Secret {
	result := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string][]byte{}}
	for key, value := range data {
		result.Data[key] = []byte(value)
	}
	return result
}

func tokenSecret(token string) *corev1.Secret {
	return secret(tenant, "scm", map[string]string{"token": token})
}

func configMap(namespace, name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data}
}

func installationOf(objects ...client.Object) argo.Installation {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme)))
	return argo.Installation{Reader: fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build(), Namespace: home}
}

// isolate keeps the tests from the credentials of whoever runs them, and the AWS SDK on endpoint.
func isolate(t *testing.T, endpoint, awsKeyID string) {
	t.Helper()
	missing := t.TempDir() + "/missing"
	for name, value := range map[string]string{
		"GITHUB_TOKEN": "", "GITLAB_TOKEN": "", "GITEA_TOKEN": "",
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_STS": endpoint, "AWS_ENDPOINT_URL_CODECOMMIT": endpoint,
		"AWS_ENDPOINT_URL_RESOURCE_GROUPS_TAGGING_API": endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "",
		"AWS_ACCESS_KEY_ID": awsKeyID, "AWS_SECRET_ACCESS_KEY": awsSecret, "AWS_SESSION_TOKEN": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": missing, "AWS_SHARED_CREDENTIALS_FILE": missing,
		"AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_CA_BUNDLE": "",
		"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_USE_FIPS_ENDPOINT": "",
	} {
		t.Setenv(name, value)
	}
}

// generator is the JSON of a generator, in which API stands for the server's URL.
type generator struct{ kind, spec string }

func scmProvider(spec string) generator { return generator{"scmProvider", spec} }
func pulls(spec string) generator       { return generator{"pullRequest", spec} }

// with adds fields beside the provider's.
func (g generator) with(fields string) generator {
	return generator{g.kind, "{" + fields + "," + g.spec[1:]}
}

// withOwn adds to the provider's fields, or overrides them.
func (g generator) withOwn(fields string) generator {
	return generator{g.kind, strings.TrimSuffix(g.spec, "}}") + "," + fields + "}}"}
}

// fixture is a client and the one server that it may reach.
type fixture struct {
	*server
	client  *Client
	request Request
}

// newFixture stores token wherever a generator of these tests looks for one.
func newFixture(t *testing.T, handler http.Handler, token string, options Options, objects ...client.Object) *fixture {
	t.Helper()
	s := newServer(t, handler)
	isolate(t, s.URL, token)
	c := NewClient(installationOf(append(objects,
		tokenSecret(token),
		secret(home, "argocd-secret", map[string]string{"plugin.token": token}),
		configMap(home, "inventory", map[string]string{"baseUrl": s.URL, "token": "$plugin.token"}),
	)...), options)
	c.bitbucketAPI = s.URL
	return &fixture{s, c, Request{Namespace: tenant, SetName: "shop", GoTemplate: true}}
}

func (f *fixture) run(t *testing.T, g generator) ([]Item, error) {
	t.Helper()
	if strings.Contains(g.spec, "awsCodeCommit") { // No tenant may use it.
		f.request.Namespace = home
		defer func() { f.request.Namespace = tenant }()
	}
	return runGenerator(t, f.client, f.request, generator{g.kind, strings.ReplaceAll(g.spec, "API", f.URL)})
}

// refresh runs g without the cache.
func (f *fixture) refresh(t *testing.T, g generator) ([]Item, error) {
	t.Helper()
	f.request.ReadAfter = time.Now()
	return f.run(t, g)
}

func (f *fixture) keys(t *testing.T, g generator) []string {
	t.Helper()
	items, err := f.run(t, g)
	require.NoError(t, err)
	return keysOf(items)
}

func runGenerator(t *testing.T, service Service, request Request, g generator) ([]Item, error) {
	t.Helper()
	switch g.kind {
	case "scmProvider":
		return service.Repositories(t.Context(), request, json.RawMessage(g.spec))
	case "pullRequest":
		return service.PullRequests(t.Context(), request, json.RawMessage(g.spec))
	default:
		return service.Plugin(t.Context(), request, json.RawMessage(g.spec))
	}
}

func keysOf(items []Item) []string {
	var keys []string
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

// failure checks what holds for every failure, and returns its message.
func failure(t *testing.T, reason appsetstatus.Reason) func([]Item, error) string {
	return func(items []Item, err error) string {
		t.Helper()
		typed, ok := errors.AsType[*appsetstatus.Error](err)
		require.True(t, ok, "got %v and the error %v", keysOf(items), err)
		require.Equal(t, reason, typed.Reason, err.Error())
		require.Empty(t, items)
		require.NotContains(t, err.Error(), goodToken)
		require.NotContains(t, err.Error(), "\n")
		return err.Error()
	}
}

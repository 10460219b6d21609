package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/request"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// mockCluster serves sets and reports as an API server would, and is the current context of the kubeconfig.
type mockCluster struct {
	mutex   sync.Mutex
	sets    []*setclient.Set
	reports []*appsetstatus.ApplicationSetReport
	// setsStatus and reportsStatus, if set, answer each request for these.
	setsStatus, reportsStatus int
	changed                   chan struct{}
	// patches and shardsServed record what the commands did.
	patches      []metav1.ObjectMeta
	shardsServed int
	setsServed   int
	// afterPatch, if set, stands in for the controller.
	afterPatch func()
	// user, if set, is whom the server takes the caller for.
	user string

	releases []*appsetstatus.ApplicationSetRelease
	requests []*appsetstatus.ApplicationSetRequest
	// ignoresRequests leaves them unanswered.
	ignoresRequests bool

	leases []coordinationv1.Lease
	// leasesStatus, if set, answers each request for Leases.
	leasesStatus  int
	leaseRequests int
}

// serverTime is the time of the mock, by which the clock of this machine is years wrong.
var serverTime = time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)

var discoveryDocuments = map[string]string{
	"/apis": `{"groups": [{"name": "argoproj.io", "versions": [{"groupVersion": "argoproj.io/v1alpha1", "version": "v1alpha1"}]}]}`,
	"/apis/argoproj.io/v1alpha1": `{"groupVersion": "argoproj.io/v1alpha1",
		"resources": [{"name": "applicationsets", "singularName": "applicationset", "kind": "ApplicationSet", "namespaced": true}]}`,
}

func newMockCluster(t *testing.T, served ...*setclient.Set) *mockCluster {
	c := &mockCluster{sets: served, changed: make(chan struct{})}
	mux := http.NewServeMux()
	for _, scope := range []string{"", "namespaces/{namespace}/"} {
		mux.HandleFunc("GET /apis/argoproj.io/v1alpha1/"+scope+"applicationsets", func(w http.ResponseWriter, r *http.Request) {
			serveList(c, w, r, &c.sets, &c.setsStatus)
		})
		mux.HandleFunc("GET /apis/appsetstatus.io/v1alpha1/"+scope+"applicationsetreports", func(w http.ResponseWriter, r *http.Request) {
			serveList(c, w, r, &c.reports, &c.reportsStatus)
		})
	}
	const ours = "/apis/appsetstatus.io/v1alpha1/namespaces/{namespace}/"
	mux.HandleFunc("GET "+ours+"applicationsetreleases", func(w http.ResponseWriter, r *http.Request) { serveList(c, w, r, &c.releases, new(0)) })
	mux.HandleFunc("GET "+ours+"applicationsetrequests", func(w http.ResponseWriter, r *http.Request) { serveList(c, w, r, &c.requests, new(0)) })
	mux.HandleFunc("POST "+ours+"applicationsetrequests", func(w http.ResponseWriter, r *http.Request) { c.createRequest(t, w, r) })
	mux.HandleFunc("GET "+ours+"applicationsetrequests/{name}", c.serveRequest)
	mux.HandleFunc("/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applicationsets/{name}", func(w http.ResponseWriter, r *http.Request) {
		c.serveSet(t, w, r)
	})
	mux.HandleFunc("GET /apis/coordination.k8s.io/v1/namespaces/{namespace}/leases", c.serveLeases)
	mux.HandleFunc("GET /apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}", c.serveLeases)
	mux.HandleFunc("POST /apis/authentication.k8s.io/v1/selfsubjectreviews", c.serveUser)
	for path, document := range discoveryDocuments {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, json.RawMessage(document)) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	isolate(t)
	require.NoError(t, os.WriteFile(os.Getenv("KUBECONFIG"), fmt.Appendf(nil, `
current-context: mock
contexts: [{name: mock, context: {cluster: mock, namespace: argocd}}]
clusters: [{name: mock, cluster: {server: %q}}]`, server.URL), 0o600))
	return c
}

// change runs edit, and wakes the watches.
func (c *mockCluster) change(edit func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	edit()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *mockCluster) serveSet(t *testing.T, w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	i := slices.IndexFunc(c.sets, func(s *setclient.Set) bool {
		return s.Namespace == r.PathValue("namespace") && s.Name == r.PathValue("name")
	})
	if c.setsStatus != 0 || i < 0 {
		w.WriteHeader(max(c.setsStatus, http.StatusNotFound))
		return
	}
	if r.Method == http.MethodPatch {
		var patch metav1.PartialObjectMetadata
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&patch))
		c.patches = append(c.patches, patch.ObjectMeta)
		if c.afterPatch != nil {
			c.afterPatch()
		}
	}
	c.setsServed++
	writeJSON(w, c.sets[i])
}

// store keeps releases of the first set.
func (c *mockCluster) store(t *testing.T, history ...*release.Release) {
	for _, r := range history {
		parts, err := r.Parts()
		require.NoError(t, err)
		c.releases = append(c.releases, &appsetstatus.ApplicationSetRelease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Labels: map[string]string{appsetstatus.LabelSetUID: string(c.sets[0].UID)}},
			Spec:       parts[0], Status: appsetstatus.ReleaseStatus{FinishedAt: r.FinishedAt},
		})
	}
}

func values[T any](pointers []*T) (all []T) {
	for _, pointer := range pointers {
		all = append(all, *pointer)
	}
	return all
}

// createRequest also answers it, as a controller whose set has the gate smoke would.
func (c *mockCluster) createRequest(t *testing.T, w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	made := &appsetstatus.ApplicationSetRequest{}
	assert.NoError(t, json.NewDecoder(r.Body).Decode(made))
	made.Namespace, made.Name = r.PathValue("namespace"), fmt.Sprint(made.GenerateName, len(c.requests))
	made.CreationTimestamp = metav1.NewTime(serverTime)
	writeJSON(w, made)
	if c.requests = append(c.requests, made); !c.ignoresRequests {
		set := c.sets[slices.IndexFunc(c.sets, func(set *setclient.Set) bool { return metav1.IsControlledBy(made, set) })]
		facts := request.Facts{
			Now: serverTime, History: release.Read(values(c.releases)), Gates: []string{"smoke"}, Verified: true,
			HasApplication: func(name string) bool { return set.Status.Entry(name) != nil },
		}
		if held := set.Status.HeldDeletions; held != nil {
			facts.Confirmed = map[string][]string{held.Digest: {"what was held"}}
		}
		made.Status = request.Record(values(c.requests)).Answer(len(c.requests)-1, facts)
	}
}

// asked returns the spec of each request.
func (c *mockCluster) asked() (specs []appsetstatus.RequestSpec) {
	for _, made := range c.requests {
		specs = append(specs, made.Spec)
	}
	return specs
}

func (c *mockCluster) serveRequest(w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if i := slices.IndexFunc(c.requests, func(made *appsetstatus.ApplicationSetRequest) bool { return made.Name == r.PathValue("name") }); i >= 0 {
		writeJSON(w, c.requests[i])
	} else {
		w.WriteHeader(http.StatusNotFound)
	}
}

func (c *mockCluster) serveUser(w http.ResponseWriter, _ *http.Request) {
	if c.user == "" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	writeJSON(w, authenticationv1.SelfSubjectReview{Status: authenticationv1.SelfSubjectReviewStatus{UserInfo: authenticationv1.UserInfo{Username: c.user}}})
}

// quietly runs edit without waking the watches.
func (c *mockCluster) quietly(edit func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	edit()
}

func (c *mockCluster) serveLeases(w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.leaseRequests++
	w.Header().Set("Date", serverTime.Format(http.TimeFormat))
	name := r.PathValue("name")
	i := slices.IndexFunc(c.leases, func(lease coordinationv1.Lease) bool { return lease.Name == name })
	switch {
	case c.leasesStatus != 0:
		w.WriteHeader(c.leasesStatus)
	case name == "":
		writeJSON(w, coordinationv1.LeaseList{Items: c.leases})
	case i < 0:
		w.WriteHeader(http.StatusNotFound)
	default:
		writeJSON(w, c.leases[i])
	}
}

func serveList[T metav1.Object](c *mockCluster, w http.ResponseWriter, r *http.Request, objects *[]T, status *int) {
	c.mutex.Lock()
	if *status == 0 && r.FormValue("watch") == "true" {
		c.mutex.Unlock()
		c.serveWatch(w, r)
		return
	}
	defer c.mutex.Unlock()
	selector, err := labels.Parse(r.FormValue("labelSelector"))
	if *status != 0 || err != nil {
		w.WriteHeader(max(*status, http.StatusBadRequest))
		return
	}
	items := []T{}
	for _, object := range *objects {
		if namespace := r.PathValue("namespace"); (namespace == "" || namespace == object.GetNamespace()) && selector.Matches(labels.Set(object.GetLabels())) {
			if items = append(items, object); object.GetLabels()[appsetstatus.LabelShard] != "" {
				c.shardsServed++
			}
		}
	}
	writeJSON(w, map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": items})
}

func (c *mockCluster) serveWatch(w http.ResponseWriter, r *http.Request) {
	for r.Context().Err() == nil {
		c.mutex.Lock()
		changed := c.changed
		c.mutex.Unlock()
		writeJSON(w, map[string]any{"type": "MODIFIED", "object": metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}})
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

package e2e

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// faultKinds each change the set, and return only once their fault has struck.
var faultKinds = map[string]func(*faultRun){
	"kill mid-apply":     (*faultRun).killMidApply,
	"leader change":      (*faultRun).changeLeader,
	"API server restart": (*faultRun).restartAPIServer,

	"409":                 func(r *faultRun) { r.refuseRequests(http.StatusConflict, false) },
	"429":                 func(r *faultRun) { r.refuseRequests(http.StatusTooManyRequests, false) },
	"500":                 func(r *faultRun) { r.refuseRequests(http.StatusInternalServerError, false) },
	"409 after the write": func(r *faultRun) { r.refuseRequests(http.StatusConflict, true) },
	"429 after the write": func(r *faultRun) { r.refuseRequests(http.StatusTooManyRequests, true) },
	"500 after the write": func(r *faultRun) { r.refuseRequests(http.StatusInternalServerError, true) },

	"Git down":    func(r *faultRun) { r.breakGit(false) },
	"Git hanging": func(r *faultRun) { r.breakGit(true) },
	"force-push":  func(r *faultRun) { r.push(true) },
}

func (r *faultRun) killMidApply() {
	r.api.arm(apiFault{skip: 1 + r.random.IntN(faultFleetSize/2), count: 1})
	r.changeUntil(r.api.struck)
	victim := r.api.victim()
	r.replicas[victim].kill()
	r.api.arm(apiFault{})
	if r.api.leader() == victim {
		// This spares the test the 15 seconds in which the lease would run out.
		r.patch(coordinationv1.SchemeGroupVersion.WithKind("Lease"), "58ac56fa.applicationsets.argoproj.io", `spec: {holderIdentity: ""}`)
	}
	r.startReplica(victim)
}

func (r *faultRun) changeLeader() {
	r.change()
	r.waitForObserved("fleet")
	leader := r.api.leader()
	r.change()
	r.replicas[leader].stop()
	r.eventually(func(t assert.TestingT) { assert.NotEqual(t, leader, r.api.leader()) })
	r.startReplica(leader)
}

// startReplica waits until it asks for the lease. Before that, an outage rightly ends it, and there is no kubelet here.
func (r *faultRun) startReplica(i int) {
	replica := r.replicas[i]
	earlier := len(replica.requests.all())
	replica.start()
	r.eventually(func(t assert.TestingT) {
		assert.Contains(t, strings.Join(replica.requests.all()[earlier:], " "), "/leases")
	})
}

func (r *faultRun) restartAPIServer() {
	r.change()
	require.NoError(r.t, r.cluster.RestartAPIServer(r.t.Context()))
}

func (r *faultRun) refuseRequests(code int, afterWrite bool) {
	r.api.arm(apiFault{code: code, afterWrite: afterWrite, skip: r.random.IntN(faultFleetSize + 4), count: 1 + r.random.IntN(6)})
	r.changeUntil(r.api.struck)
}

func (r *faultRun) breakGit(hang bool) {
	r.source.hanging.Store(hang)
	r.source.down.Store(true)
	defer r.source.down.Store(false)
	r.change()
	r.waitForSet("fleet", func(t assert.TestingT, set *setclient.Set) { assert.NotZero(t, set.Status.Summary.Failed) })
}

// changeUntil changes the set again each time that the controller has caught up.
func (r *faultRun) changeUntil(done func() bool) {
	r.change()
	r.eventually(func(t assert.TestingT) {
		if !assert.True(t, done(), "the fault has not struck") && r.set("fleet").Status.ObservedGeneration == r.generation {
			r.change()
		}
	})
}

// apiFault lets skip requests for sets and Applications pass, and then fails count of them.
type apiFault struct {
	skip, count int
	// code is the reply. Without one, the replica dies on writing an Application: nothing more of it gets through.
	code int
	// afterWrite lets the API server carry a write out first.
	afterWrite bool
}

// faultyAPI stands between the replicas and the API server.
type faultyAPI struct {
	mutex sync.Mutex
	fault apiFault
	dead  map[int]bool
	// lastLeaseWriter is the replica that leads.
	lastLeaseWriter atomic.Int32
}

func (a *faultyAPI) arm(fault apiFault) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.fault, a.dead = fault, map[int]bool{}
}

func (a *faultyAPI) struck() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.fault.count == 0
}

func (a *faultyAPI) victim() int {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.dead[0] {
		return 0
	}
	return 1
}

func (a *faultyAPI) leader() int { return int(a.lastLeaseWriter.Load()) }

// judge returns the fault that strikes a request, if one does.
func (a *faultyAPI) judge(replica int, request *http.Request) (fault apiFault, strikes bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	write, path := request.Method != http.MethodGet, request.URL.Path
	aimed := strings.Contains(path, "/application") && !request.URL.Query().Has("watch") && (write || !a.fault.afterWrite)
	if a.fault.code == 0 {
		aimed = write && strings.Contains(path+"/", "/applications/")
	}
	switch {
	case a.dead[replica]:
		return apiFault{}, true
	case !aimed || a.fault.count == 0:
		return apiFault{}, false
	case a.fault.skip > 0:
		a.fault.skip--
		return apiFault{}, false
	}
	a.fault.count--
	a.dead[replica] = a.fault.code == 0
	return a.fault, true
}

func (a *faultyAPI) of(replica int) func(*http.Request, http.RoundTripper) (*http.Response, error) {
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		fault, strikes := a.judge(replica, request)
		if strikes && fault.code == 0 {
			return nil, errors.New("the replica has died")
		}
		if !strikes || fault.afterWrite {
			response, err := next.RoundTrip(request)
			if err == nil && response.StatusCode < 300 && request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/leases") {
				a.lastLeaseWriter.Store(int32(replica))
			}
			if err != nil || !strikes {
				return response, err
			}
			_ = response.Body.Close()
		}
		return faultReply(request, fault.code)
	}
}

func faultReply(request *http.Request, code int) (*http.Response, error) {
	// The method is left out, since with POST a conflict would read AlreadyExists.
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "a fault", 0, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	reply.WriteHeader(code)
	err := json.NewEncoder(reply).Encode(status)
	response := reply.Result()
	response.Request = request
	return response, err
}

// faultyGit serves the world's repositories unless it is down, in which case it refuses or hangs.
type faultyGit struct {
	url           string
	down, hanging atomic.Bool
}

func newFaultyGit(w *world) *faultyGit {
	git := &faultyGit{}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if !git.down.Load() {
			w.git.ServeHTTP(reply, request)
			return
		}
		if git.hanging.Load() {
			select {
			case <-request.Context().Done():
			case <-w.t.Context().Done():
			}
		}
		http.Error(reply, "down for maintenance", http.StatusServiceUnavailable)
	}))
	w.t.Cleanup(server.Close)
	git.url = server.URL
	return git
}

package helm

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const (
	password  = "open-sesame"
	testIndex = `entries: {db: [{version: 1.9.0}, {version: v1.10.0}, {version: 1.11.0-rc.1}, {version: nightly}, {version: 2.0.0}], web: [{version: 3.0.0}]}`
)

// repository serves an index to the user "me".
type repository struct {
	*httptest.Server
	requests atomic.Int32
}

func newRepository(t *testing.T, status int, index string) *repository {
	r := &repository{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		assert.Equal(t, "/charts/index.yaml", request.URL.Path)
		if user, given, _ := request.BasicAuth(); user != "me" || given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, index)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *repository) client(t *testing.T, password string, maxBytes int64) *Client {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme)))
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "charts", Labels: map[string]string{argo.LabelSecretType: "repository"}},
		Data:       map[string][]byte{"type": []byte("helm"), "url": []byte(r.URL + "/charts"), "username": []byte("me"), "password": []byte(password)},
	}
	installation := argo.Installation{Namespace: "argocd", Reader: fake.NewClientBuilder().WithScheme(scheme).WithObjects(secret).Build()}
	parse := func(_ context.Context, _ string, content []byte) (Index, error) { return ParseIndex(content) }
	return NewClient(installation, Options{MaxBytes: maxBytes, Parse: parse})
}

func (r *repository) request(revision string) git.Request {
	return git.Request{URL: r.URL + "/charts", Chart: "db", Revision: revision}
}

func TestRangesShareAnIndexUntilARefresh(t *testing.T) {
	r := newRepository(t, http.StatusOK, testIndex)
	c := r.client(t, password, 0)
	for revision, want := range map[string]string{"*": "2.0.0", "1.x": "v1.10.0", "~1.9": "1.9.0", ">=1.0.0-0 <2.0.0-0": "1.11.0-rc.1"} {
		got, err := c.Resolve(t.Context(), r.request(revision))
		require.NoError(t, err, revision)
		assert.Equal(t, git.Resolution{Pin: want, Revision: want}, got, revision)
	}
	assert.EqualValues(t, 1, r.requests.Load())
	refresh := r.request("*")
	refresh.ListedAfter = time.Now()
	_, err := c.Resolve(t.Context(), refresh)
	require.NoError(t, err)
	assert.EqualValues(t, 2, r.requests.Load())
}

func TestFailures(t *testing.T) {
	const unavailable = appsetstatus.ReasonSourceUnavailable
	for name, test := range map[string]struct {
		status                    int
		index, password, revision string
		maxBytes                  int64
		reason                    appsetstatus.Reason
		mentions                  string
	}{
		"a wrong password":   {http.StatusOK, testIndex, password + "!", "*", 0, appsetstatus.ReasonUnauthorized, "401"},
		"an outage":          {http.StatusBadGateway, testIndex, password, "*", 0, unavailable, "502"},
		"no server":          {0, "", password, "*", 0, unavailable, `the chart "db"`},
		"a web page":         {http.StatusOK, "<html>", password, "*", 0, unavailable, "not the index of a Helm repository"},
		"nothing in range":   {http.StatusOK, testIndex, password, "3.x", 0, unavailable, "no version of it in the range"},
		"no range":           {http.StatusOK, testIndex, password, "nightly", 0, appsetstatus.ReasonInvalidGenerator, "neither a version nor a range"},
		"too large an index": {http.StatusOK, testIndex, password, "*", 10, appsetstatus.ReasonLimitExceeded, "index.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t, test.status, test.index)
			if test.status == 0 {
				r.Close()
			}
			_, err := r.client(t, test.password, test.maxBytes).Resolve(t.Context(), r.request(test.revision))
			require.ErrorContains(t, err, test.mentions)
			assert.Equal(t, test.reason, appsetstatus.FailedWith(err, "").Reason)
			assert.NotContains(t, err.Error(), password)
		})
	}
}

package controller

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/lease"
)

const (
	// minWriteSlots stays under what the API server's default priority and fairness lets one client have in flight.
	minWriteSlots = 200
	// bulkTimeout ends a write on a dead connection, which HTTP/1.1 has no ping to find. The API server gives up sooner.
	bulkTimeout = 45 * time.Second
)

// newAPIClient returns a client that never reads from a cache.
func newAPIClient(mgr manager.Manager, httpClient *http.Client, c *config) (client.Client, error) {
	api, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	argoAPI, err := newArgoClient(mgr.GetConfig(), httpClient, mgr.GetScheme())
	if err != nil {
		return nil, err
	}
	if api = (directClient{api, argoAPI}); c.DryRun {
		api = client.NewDryRunClient(api)
	}
	return client.WithFieldOwner(api, "appsetstatus"), nil
}

func newWriter(ctx context.Context, mgr manager.Manager, api client.Client, fence *lease.Fence, c *config) (apply.Writer, error) {
	// One set never has all the slots, however many it is allowed.
	slots := max(minWriteSlots, 2*c.ConcurrentWrites)
	httpClient, err := newBulkHTTPClient(ctx, mgr.GetConfig(), slots)
	if err != nil {
		return apply.Writer{}, err
	}
	bulk, err := newAPIClient(mgr, fence.Guard(httpClient), c)
	return apply.Writer{Client: api, Bulk: bulk, Concurrency: c.ConcurrentWrites, Slots: semaphore.NewWeighted(int64(slots))}, err
}

// newBulkHTTPClient has a connection for each request in flight. The API server spends a tenth less on a create that
// comes over HTTP/1.1, and thousands of them hold up no watch.
func newBulkHTTPClient(ctx context.Context, restConfig *rest.Config, connections int) (*http.Client, error) {
	restConfig = rest.CopyConfig(restConfig)
	restConfig.NextProtos = []string{"http/1.1"}
	restConfig.Timeout = cmp.Or(restConfig.Timeout, bulkTimeout)
	restConfig.WrapTransport = transport.Wrappers(func(base http.RoundTripper) http.RoundTripper {
		shared, ok := base.(*http.Transport)
		if !ok {
			return base
		}
		pool := shared.Clone()
		pool.MaxIdleConnsPerHost = connections
		context.AfterFunc(ctx, pool.CloseIdleConnections)
		return pool
	}, restConfig.WrapTransport)
	return rest.HTTPClientFor(restConfig)
}

// newRecorder limits the rate of Events by reason. The usual limit is by object, under which routine Events would use up
// the allowance of a failure.
func newRecorder(ctx context.Context, mgr manager.Manager, c *config) (record.EventRecorder, error) {
	core, err := coreclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{
		SpamKeyFunc: func(event *corev1.Event) string { return string(event.InvolvedObject.UID) + event.Reason },
	}))
	if !c.DryRun {
		broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: core.Events("")})
	}
	return broadcaster.NewRecorder(mgr.GetScheme(), corev1.EventSource{Component: "appsetstatus"}), nil
}

// homeCachedReader reads tenants' Secrets and ConfigMaps from the API server, which spares the controller the right to
// list them all, and the memory.
type homeCachedReader struct {
	client.Reader
	home  string
	cache client.Reader
}

func (r homeCachedReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if key.Namespace == r.home {
		return r.cache.Get(ctx, key, object, options...)
	}
	return r.Reader.Get(ctx, key, object, options...)
}

func (r homeCachedReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return r.cache.List(ctx, list, options...)
}

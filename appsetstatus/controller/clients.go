package controller

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
)

const (
	// minWriteSlots stays under what the API server's default priority and fairness lets one client have in flight.
	minWriteSlots = 200
	// bulkTimeout ends a write on a dead connection, which HTTP/1.1 has no ping to find. The API server gives up sooner.
	bulkTimeout = 45 * time.Second
)

// newAPIClient returns a client that never reads from a cache.
func newAPIClient(mgr manager.Manager, httpClient *http.Client, c *config) (client.Client, error) {
	api, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DryRun: &c.DryRun})
	if err != nil {
		return nil, err
	}
	return client.WithFieldOwner(api, "appsetstatus"), nil
}

func newWriter(ctx context.Context, mgr manager.Manager, api client.Client, c *config) (apply.Writer, error) {
	// One set never has all the slots, however many it is allowed.
	slots := max(minWriteSlots, 2*c.ConcurrentWrites)
	httpClient, err := newBulkHTTPClient(ctx, mgr.GetConfig(), slots)
	if err != nil {
		return apply.Writer{}, err
	}
	bulk, err := newAPIClient(mgr, httpClient, c)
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

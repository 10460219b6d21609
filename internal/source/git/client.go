// Package git reads the files of a Git revision, from a server or from a local checkout, with the git program.
//
// Each commit gets a bare, shallow clone without files, and the files that a generator wants follow in one batch.
// Nothing is ever checked out.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/githubapp"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// The defaults of Options.
const (
	DefaultTimeout       = time.Minute
	DefaultMaxListingAge = 3 * time.Minute
	DefaultMaxFetchBytes = 128 << 20
)

var errCrowded = appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded,
	"the server's reply was the largest of those being read, which together took over 4 times --max-git-fetch-bytes")

// Options tune a Client. The zero value suits the controller.
type Options struct {
	// Timeout bounds each ref listing and each fetch.
	Timeout time.Duration
	// MaxListingAge is how long a listing of refs is reused.
	MaxListingAge time.Duration
	// MaxFetchBytes bounds each reply of a server, each unpacked object and each list of paths. The cache holds up to
	// twice as much in memory, and four times as much on disk. Messages call it --max-git-fetch-bytes.
	MaxFetchBytes int64
	// DisableSubmodules leaves submodules as empty directories.
	DisableSubmodules bool
	// DisableSignatures ignores the projects' signature policies.
	DisableSignatures bool
	// Local allows local paths and file URLs, and the user's Git and ssh configuration. It is for the command
	// line: in a controller it would lend them to every tenant.
	Local bool
	// Observe is told of each request to a server; kind is "list" or "fetch".
	Observe func(kind string, err error)
}

// Client is a Reader that shares listings and fetches between callers with the same URL and credential.
type Client struct {
	installation argo.Installation
	options      Options
	cache        *cache.Cache
	disk         *disk
	budget       *inflight.Budget
	pacer        *pacer
	slots        *slots
	// largeListing is full while git parses one.
	largeListing       chan struct{}
	userConfiguresHTTP func() bool
	tokens             githubapp.Tokens
}

// NewClient returns a Client that takes credentials, trust and signature policies from an Argo CD installation.
func NewClient(installation argo.Installation, options Options) *Client {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.MaxListingAge = cmp.Or(options.MaxListingAge, DefaultMaxListingAge)
	options.MaxFetchBytes = cmp.Or(options.MaxFetchBytes, DefaultMaxFetchBytes)
	return &Client{
		installation:       installation,
		options:            options,
		cache:              cache.New(cache.Options{MaxBytes: 2 * options.MaxFetchBytes}),
		disk:               &disk{parent: os.TempDir(), maxBytes: 4 * options.MaxFetchBytes},
		budget:             inflight.NewBudget(4*options.MaxFetchBytes, errCrowded),
		pacer:              newPacer(),
		slots:              newSlots(),
		largeListing:       make(chan struct{}, 1),
		userConfiguresHTTP: sync.OnceValue(userConfiguresHTTP),
	}
}

// Close removes the cache from disk. Without it, the next Client does so once this process has ended.
func (c *Client) Close() { c.disk.close() }

// Open implements Reader.
func (c *Client) Open(ctx context.Context, request Request) (Tree, error) {
	request.Revision = cmp.Or(request.Revision, "HEAD")
	tree, err := c.open(ctx, request)
	if err != nil {
		return nil, sourceerr.Wrap(fmt.Sprintf("%s at %q", printable(redact.URL(request.URL)), request.Revision), err)
	}
	return Narrow(tree, request), nil
}

func (c *Client) open(ctx context.Context, request Request) (Tree, error) {
	location, err := parseLocation(request.URL)
	if err != nil && (!c.options.Local || !errors.Is(err, errLocalPath)) {
		return nil, err
	}
	project, err := c.project(ctx, request.Project)
	if err != nil {
		return nil, err
	}
	policy, err := c.policyFor(ctx, request, project)
	if err != nil {
		return nil, err
	}
	if location == nil {
		return openLocalPath(ctx, request, policy)
	}
	access, err := c.accessFor(ctx, request)
	if err != nil {
		return nil, err
	}
	opening := &openCall{Client: c, listedAfter: request.ListedAfter, tagPrefix: request.TagPrefix}
	remote := access.remote(location, nil)
	snapshot, err := opening.snapshotAt(ctx, remote, request.Revision, policy)
	if err != nil {
		return nil, err
	}
	if err := opening.verify(ctx, snapshot, policy); err != nil {
		return nil, err
	}
	return opening.checkOut(ctx, remote, snapshot)
}

// openCall is one call of Open.
type openCall struct {
	*Client
	listedAfter time.Time
	tagPrefix   string
}

// commitFreshness is the freshness of what a commit decides: only a failure can be out of date.
func (o *openCall) commitFreshness() cache.Freshness {
	return cache.Freshness{FailureAfter: o.listedAfter}
}

func (o *openCall) checkOut(ctx context.Context, root *remote, top *snapshot) (Tree, error) {
	mounted := mounts{"": top}
	if !o.options.DisableSubmodules {
		if err := mount(ctx, mounted, "", root, o); err != nil {
			return nil, err
		}
	}
	layout, err := cache.Get(ctx, o.cache, "layout "+top.key, o.commitFreshness(), func(ctx context.Context) (*layout, int64, error) {
		return mounted.layout(ctx, "", o.options.MaxFetchBytes)
	})
	if err != nil {
		return nil, err
	}
	return &checkout{layout: layout, commit: top.commit, source: mounted}, nil
}

func (o *openCall) submodulesOf(ctx context.Context, parent *snapshot) ([]submodule, error) {
	return cache.Get(ctx, o.cache, "submodules "+parent.key, o.commitFreshness(), func(ctx context.Context) (_ []submodule, bytes int64, _ error) {
		modules, err := parent.submodules(ctx)
		for _, module := range modules {
			bytes += int64(len(module.name)+len(module.path)+len(module.url)) + pathOverhead
		}
		return modules, bytes, err
	})
}

func (o *openCall) openSubmodule(ctx context.Context, parent *remote, module submodule) (*remote, *snapshot, error) {
	location, err := parent.location.resolve(module.url)
	if err != nil {
		return nil, nil, sourceerr.Wrap(printable(redact.URL(module.url)), err)
	}
	remote := parent.access.remote(location, parent)
	snapshot, err := o.pinned(ctx, remote, module.commit, nil)
	if err != nil {
		return nil, nil, sourceerr.Wrap(fmt.Sprintf("%s at %s", location, module.commit), err)
	}
	return remote, snapshot, nil
}

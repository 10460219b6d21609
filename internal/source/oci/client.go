// Package oci reads the files of an artifact in an OCI registry, for the oci generator. An artifact is whole or it
// fails, and nothing of it is written to disk.
package oci

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	// maxDigestAge is how long a revision is taken to name the same artifact, if the caller asks for nothing newer.
	maxDigestAge     = 3 * time.Minute
	digestCacheBytes = 4 << 20
)

var errCrowded = sourceerr.Unavailable("the artifact was the largest of those being read, which together took over twice --max-git-fetch-bytes")

// Options tune a Client. The zero value suits the controller.
type Options struct {
	// Timeout bounds each look-up of a revision and each download.
	Timeout time.Duration
	// MaxBytes bounds an artifact, both packed and unpacked. The cache holds as much again. Messages call it
	// --max-git-fetch-bytes.
	MaxBytes int64
	// Observe, if set, is told of each exchange with a registry; kind is "resolve" or "pull".
	Observe func(kind string, err error)
}

// Client shares look-ups and downloads between callers with the same repository and credential.
type Client struct {
	installation argo.Installation
	options      Options
	budget       *inflight.Budget
	digests      *cache.Cache
	artifacts    *cache.Cache
}

var _ git.Reader = (*Client)(nil)

// NewClient returns a Client that takes credentials and trust from an Argo CD installation.
func NewClient(installation argo.Installation, options Options) *Client {
	options.Timeout = cmp.Or(options.Timeout, git.DefaultTimeout)
	options.MaxBytes = cmp.Or(options.MaxBytes, git.DefaultMaxFetchBytes)
	return &Client{
		installation: installation,
		options:      options,
		budget:       inflight.NewBudget(2*options.MaxBytes, errCrowded),
		digests:      cache.New(cache.Options{MaxBytes: digestCacheBytes, FinishAbandoned: true}),
		artifacts:    cache.New(cache.Options{MaxBytes: options.MaxBytes + cache.EntryOverhead, FinishAbandoned: true}),
	}
}

// Open implements git.Reader. The revision is a tag, a digest or a range of versions, and the tree's commit is the
// digest of the manifest.
func (c *Client) Open(ctx context.Context, request git.Request) (git.Tree, error) {
	tree, err := c.open(ctx, request)
	if err != nil {
		return nil, sourceerr.Wrap(fmt.Sprintf("%q at %q", redact.URL(request.URL), request.Revision), err)
	}
	return tree, nil
}

// Resolve implements git.Resolver. It gives a version for a range, and a digest for a tag.
func (c *Client) Resolve(ctx context.Context, request git.Request) (git.Resolution, error) {
	_, found, err := c.resolve(ctx, request)
	if err != nil {
		return found, sourceerr.Wrap(fmt.Sprintf("%q at %q", redact.URL(strings.TrimSuffix(request.URL+"/"+request.Chart, "/")), request.Revision), err)
	}
	return found, nil
}

func (c *Client) resolve(ctx context.Context, request git.Request) (access, git.Resolution, error) {
	if request.Revision == "" {
		return access{}, git.Resolution{}, sourceerr.Invalid("revision is missing; give a tag, a digest or a range of versions")
	}
	access, err := c.accessFor(ctx, request)
	if err != nil {
		return access, git.Resolution{}, err
	}
	resolve := (*session).resolve
	if request.Chart != "" {
		resolve = (*session).resolveChart
	}
	key, fresh := access.key(request.Chart+" "+request.Revision), cache.Recent(request.ListedAfter, maxDigestAge)
	found, err := cache.Get(ctx, c.digests, key, fresh, func(ctx context.Context) (found git.Resolution, _ int64, _ error) {
		err := c.withSession(ctx, "resolve", access, func(ctx context.Context, s *session) (err error) {
			found, err = resolve(s, ctx, request.Revision)
			return err
		})
		return found, int64(len(found.Pin) + len(found.Revision)), err
	})
	return access, found, err
}

func (c *Client) open(ctx context.Context, request git.Request) (git.Tree, error) {
	access, found, err := c.resolve(ctx, request)
	if err != nil {
		return nil, err
	}
	digest, fresh := found.Revision, cache.Recent(request.ListedAfter, maxDigestAge)
	fresh.ValueAfter = time.Time{} // What a digest names never changes.
	return cache.Get(ctx, c.artifacts, access.key(digest), fresh, func(ctx context.Context) (pulled git.Tree, _ int64, _ error) {
		limit := &sizeLimit{max: c.options.MaxBytes}
		err := c.withSession(ctx, "pull", access, func(ctx context.Context, s *session) (err error) {
			pulled, err = s.pull(ctx, digest, c.budget, limit)
			return err
		})
		return pulled, limit.used, err
	})
}

// withSession logs in to a registry and calls use, within the timeout. Its error has a reason and no secret.
func (c *Client) withSession(ctx context.Context, kind string, access access, use func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.options.Timeout, sourceerr.Unavailable("no complete answer within %s (--source-timeout)", c.options.Timeout))
	defer cancel()
	s, err := connect(ctx, access)
	if err == nil {
		defer s.close()
		err = use(ctx, s)
	}
	if err != nil {
		failure := *explain(cmp.Or(context.Cause(ctx), err), access.secret.Confidential()...)
		if failure.Reason == appsetstatus.ReasonUnauthorized {
			failure.Message += access.withheld
		}
		err = &failure
	}
	if c.options.Observe != nil {
		c.options.Observe(kind, err)
	}
	return err
}

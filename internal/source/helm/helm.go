// Package helm finds the newest version of a chart in a Helm repository.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	maxIndexAge = 3 * time.Minute
	cacheBytes  = 32 << 20
	// downloadsAtOnce bounds the memory that indexes take.
	downloadsAtOnce = 2
)

// Index has the versions of each chart.
type Index map[string][]string

// ParseIndex reads an index.yaml. It may take many times the memory of its input.
func ParseIndex(content []byte) (Index, error) {
	var parsed struct {
		Entries map[string][]struct{ Version string }
	}
	if yaml.Unmarshal(content, &parsed) != nil || parsed.Entries == nil {
		return nil, sourceerr.Unavailable("index.yaml is not the index of a Helm repository")
	}
	index := Index{}
	for chart, entries := range parsed.Entries {
		for _, entry := range entries {
			index[chart] = append(index[chart], entry.Version)
		}
	}
	return index, nil
}

// Options tune a Client.
type Options struct {
	// Timeout and MaxBytes bound the download of an index.
	Timeout  time.Duration
	MaxBytes int64
	// Parse runs [ParseIndex] for a tenant, where its memory is bounded.
	Parse func(ctx context.Context, namespace string, content []byte) (Index, error)
	// Observe, if set, is told of each request.
	Observe func(err error)
}

// Client shares an index between callers with the same repository and credential.
type Client struct {
	installation argo.Installation
	options      Options
	indexes      *cache.Cache
	reading      chan struct{}
}

// NewClient returns a Client that takes credentials and trust from an Argo CD installation.
func NewClient(installation argo.Installation, options Options) *Client {
	options.Timeout, options.MaxBytes = cmp.Or(options.Timeout, git.DefaultTimeout), cmp.Or(options.MaxBytes, git.DefaultMaxFetchBytes)
	return &Client{installation, options, cache.New(cache.Options{MaxBytes: cacheBytes}), make(chan struct{}, downloadsAtOnce)}
}

// Resolve implements git.Resolver.
func (c *Client) Resolve(ctx context.Context, request git.Request) (git.Resolution, error) {
	version, err := c.resolve(ctx, request)
	if err != nil {
		return git.Resolution{}, sourceerr.Wrap(fmt.Sprintf("the chart %q of %q at %q", request.Chart, redact.URL(request.URL), request.Revision), err)
	}
	return git.Resolution{Pin: version, Revision: version}, nil
}

func (c *Client) resolve(ctx context.Context, request git.Request) (found string, _ error) {
	versions, err := semver.NewConstraint(request.Revision)
	if err != nil {
		return "", sourceerr.Invalid("the revision is neither a version nor a range of versions")
	}
	index, err := c.index(ctx, request)
	if err != nil {
		return "", err
	}
	var newest *semver.Version
	for _, text := range index[request.Chart] {
		if version, err := semver.NewVersion(text); err == nil && versions.Check(version) && (newest == nil || version.GreaterThan(newest)) {
			newest, found = version, text
		}
	}
	if newest == nil {
		return "", sourceerr.Unavailable("the repository has no version of it in the range")
	}
	return found, nil
}

func locate(address string) *url.URL {
	if at, err := url.Parse(strings.TrimSpace(address)); err == nil && (at.Scheme == "http" || at.Scheme == "https") {
		return at
	}
	return nil
}

func (c *Client) index(ctx context.Context, request git.Request) (Index, error) {
	at := locate(request.URL)
	if at == nil {
		return nil, sourceerr.Invalid("repoURL is not an http or https URL")
	}
	secrets, err := repo.Load(ctx, c.installation, request.Project, request.Namespace, func(secret repo.Secret) *url.URL { return locate(secret.Text("url")) })
	if err != nil {
		return nil, err
	}
	own, lender := secrets.Find(at)
	secret, authorities := own.BorrowingStrictly(lender), secrets.Authorities[at.Hostname()]
	key, fresh := fingerprint.Key(at.String(), secret, authorities), cache.Recent(request.ListedAfter, maxIndexAge)
	return cache.Get(ctx, c.indexes, key, fresh, func(ctx context.Context) (index Index, bytes int64, err error) {
		index, err = c.download(ctx, request.Namespace, at.JoinPath("index.yaml"), secret, authorities)
		if c.options.Observe != nil {
			c.options.Observe(err)
		}
		if err != nil {
			return nil, 0, sourceerr.From(err, secret.Confidential(at.User)...)
		}
		for chart, versions := range index {
			bytes += int64(len(chart) + len(strings.Join(versions, "")) + 32*len(versions))
		}
		return index, bytes, nil
	})
}

func (c *Client) download(ctx context.Context, namespace string, at *url.URL, secret repo.Secret, authorities string) (Index, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	response, err := secret.Get(ctx, at.String(), authorities)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, sourceerr.Unauthorized("the server answered %d", response.StatusCode)
	default:
		return nil, sourceerr.Unavailable("the server answered %d", response.StatusCode)
	}
	select {
	case c.reading <- struct{}{}:
		defer func() { <-c.reading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	content, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, c.options.MaxBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, sourceerr.FetchTooLarge("index.yaml", c.options.MaxBytes)
	} else if err != nil {
		return nil, err
	}
	return c.options.Parse(ctx, namespace, content)
}

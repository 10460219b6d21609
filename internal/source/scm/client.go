// Package scm answers the scmProvider, pullRequest and plugin generators. A listing is whole or it fails: fewer rows
// would delete Applications.
package scm

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/lru"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/githubapp"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const defaultMaxItems = 100_000

// Options configure a [Client]. The zero value has Argo CD's defaults.
type Options struct {
	// Disabled refuses scmProvider and pullRequest generators. Plugins still run.
	Disabled bool
	// AllowedProviders, unless empty, are the only values that a generator's `api` may have.
	AllowedProviders []string
	// StrictTokenRefs lets a generator refer only to Secrets of the type scm-creds.
	StrictTokenRefs bool
	// MaySendToken, if set, decides where a token from the environment goes. It is called concurrently.
	MaySendToken func(TokenUse) bool
	// RootCAs are PEM certificates that are trusted besides the system's.
	RootCAs []byte
	// ProxyURL and NoProxy replace the proxy of the environment, except for plugins.
	ProxyURL, NoProxy string
	// MaxReplyBytes bounds one HTTP reply; zero is 64 MiB.
	MaxReplyBytes int64
	// MaxItems bounds one listing before its filters; zero is 100,000.
	MaxItems int
	// Timeout bounds one request to an SCM provider; zero is 30 seconds.
	Timeout time.Duration
	// MatchTime bounds the time that the filters of one listing take; zero is 10 seconds.
	MatchTime time.Duration
	// Observe, if set, is told of each request that is sent. It is called concurrently.
	Observe func(provider string, err error)
	// GitHubMetrics, if set, gets Argo CD's argocd_github_api_* metrics.
	GitHubMetrics prometheus.Registerer
}

// Client is the [Service] that calls the real APIs. It is safe for concurrent use.
type Client struct {
	installation  argo.Installation
	options       Options
	pool          *fetch.Pool
	appTokens     githubapp.Tokens
	githubMetrics *githubMetrics
	// awsConfigs has a configuration for each region and role, and with it their temporary credentials.
	awsConfigs *lru.Cache
	// pushes has the time of the last push to each version of a pull request that was asked about.
	pushes *lru.Cache
	// bitbucketAPI is a field because scmProvider.bitbucket has no `api` by which a test could redirect it.
	bitbucketAPI string
}

var _ Service = (*Client)(nil)

// NewClient returns a client that reads Secrets and ConfigMaps from the installation.
func NewClient(installation argo.Installation, options Options) *Client {
	options.MaxItems = cmp.Or(options.MaxItems, defaultMaxItems)
	options.MatchTime = cmp.Or(max(options.MatchTime, 0), defaultMatchTime)
	return &Client{
		installation: installation,
		options:      options,
		pool: fetch.NewPool(fetch.Options{
			RootCAs: options.RootCAs, ProxyURL: options.ProxyURL, NoProxy: options.NoProxy, MaxReplyBytes: options.MaxReplyBytes,
		}),
		awsConfigs:    lru.New(maxAWSConfigs),
		githubMetrics: newGitHubMetrics(options.GitHubMetrics),
		pushes:        lru.New(maxKnownPushes),
		bitbucketAPI:  "https://api.bitbucket.org/2.0",
	}
}

// provider has a service's name in metrics and in messages.
type provider struct{ id, title string }

// target is what a generator asks for.
type target struct {
	provider provider
	// subject completes "GitHub: ..." in messages.
	subject string
	// api is the generator's own field, as the allow-list sees it.
	api string
	// required has the fields that must not be empty, by name.
	required map[string]string
}

// call is one run of one generator.
type call struct {
	*Client
	request  Request
	target   target
	host     string
	matcher  *matcher
	sessions []*fetch.Session
	// anonymityHidesRows is set where asking without a token would not fail, but leave out what is private.
	anonymityHidesRows bool
	// withheldVariable has a token that the set would get if it were in Argo CD's namespace.
	withheldVariable string
	// writes keeps the controller's own tokens out of the call.
	writes bool
	// pacing applies to the sessions that carry a token, and so not to the login of an App.
	pacing *fetch.Pacing
}

// run checks the target before list can read a Secret, and gives list's error its final form.
func (c *Client) run(ctx context.Context, request Request, target target, list func(context.Context, *call) ([]Item, error)) ([]Item, error) {
	current := &call{Client: c, request: request, target: target, matcher: &matcher{ctx: ctx, limit: c.options.MatchTime}}
	if err := c.admit(target); err != nil {
		return nil, current.failed(err)
	}
	items, err := list(ctx, current)
	if err = cmp.Or(current.matcher.err(), err); err != nil {
		for _, session := range current.sessions {
			session.Distrust()
		}
		return nil, current.failed(err)
	}
	return items, nil
}

func (c *Client) admit(target target) error {
	if c.options.Disabled && target.provider != pluginProvider {
		return sourceerr.Invalid("SCM providers are turned off (--enable-scm-providers)")
	}
	for _, name := range slices.Sorted(maps.Keys(target.required)) {
		if target.required[name] == "" {
			return sourceerr.Invalid("%s is required", name)
		}
	}
	if allowed := c.options.AllowedProviders; target.api != "" && len(allowed) > 0 && !slices.Contains(allowed, target.api) {
		return sourceerr.Invalid("api %q is not allowed: it must equal one of --allowed-scm-providers, which are %q", target.api, allowed)
	}
	return nil
}

// open returns the session through which all requests to the API at address go.
func (c *call) open(address string, source fetch.Source) (*fetch.Session, error) {
	if address != "" {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, sourceerr.Invalid("the address of the API is not an http or https URL")
		}
		source.URL, c.host = parsed, parsed.Hostname()
	}
	if err := checkCredential(source.Credential); err != nil {
		return nil, err
	}
	source.Name = cmp.Or(source.Name, c.target.provider.id)
	source.Timeout = cmp.Or(source.Timeout, c.options.Timeout)
	source.Observe = c.observe
	if source.Identity == "" {
		source.Pacing = c.pacing
	}
	if source.ReadAfter.IsZero() {
		source.ReadAfter = c.request.ReadAfter
	}
	session, err := c.pool.Open(source)
	if err != nil {
		return nil, err
	}
	c.sessions = append(c.sessions, session)
	return session, nil
}

func (c *call) lastSession() *fetch.Session { return c.sessions[len(c.sessions)-1] }

func (c *call) observe(exchange fetch.Exchange) {
	if c.options.Observe != nil {
		c.options.Observe(c.target.provider.id, exchange.Err)
	}
	if c.githubMetrics != nil && c.target.provider == githubProvider {
		c.githubMetrics.record(c.request, exchange)
	}
}

func decodeGenerator(kind string, generator json.RawMessage, spec any) error {
	if err := json.Unmarshal(generator, spec); err != nil {
		return sourceerr.Invalid("%s: %s", kind, describeDecoding(err))
	}
	return nil
}

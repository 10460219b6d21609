package git

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// labelKeys describe a Secret, and have no part in reaching the repository.
var labelKeys = []string{"url", "name", "type"}

// access is what one set may use to reach Git servers.
type access struct {
	*repo.Access
	knownHosts string
}

func (c *Client) accessFor(ctx context.Context, request Request) (*access, error) {
	secrets, err := repo.Load(ctx, c.installation, request.Project, request.Namespace, locateSecret)
	if err != nil {
		return nil, err
	}
	hosts, err := c.installation.Settings(ctx, "argocd-ssh-known-hosts-cm")
	if err != nil {
		return nil, sourceerr.Wrap("reading Argo CD's repository settings", err)
	}
	return &access{Access: secrets, knownHosts: hosts["ssh_known_hosts"]}, nil
}

func locateSecret(secret repo.Secret) *url.URL {
	at, err := parseLocation(secret.Text("url"))
	if errors.Is(err, errLocalPath) {
		at, err = parseLocation(secret.Text("url") + ":") // git@example.com
	}
	if err != nil {
		return nil
	}
	return &at.URL
}

// remote is a repository with all that decides what its server lets us see.
type remote struct {
	location *location
	secret   repo.Secret
	// owner is whose installation of a GitHub App is used.
	owner  string
	access *access
	// key differs whenever the URL, the credential, its project or the trust in the server does.
	key string
}

// remote chooses the credential for a repository. A submodule without one has its parent's, on the same server only.
func (a *access) remote(location *location, parent *remote) *remote {
	own, lender := a.Find(&location.URL)
	r := &remote{location: location, access: a, secret: own.Borrowing(lender)}
	r.owner, _, _ = strings.Cut(repo.Name(&location.URL), "/")
	switch {
	case parent == nil, r.secret.HasCredential():
	case repo.SameServer(&location.URL, &parent.location.URL):
		r.secret = r.secret.Borrowing(parent.secret)
		r.owner = parent.owner
	case !r.secret.Has("proxy") && (location.Scheme == "ssh") == (parent.location.Scheme == "ssh"):
		r.secret = r.secret.Over(parent.secret.Only("proxy", "noProxy"))
	}
	parts := []string{location.URL.String(), location.Path, r.owner, a.Withheld, a.Authorities[location.Hostname()]}
	if location.Scheme == "ssh" {
		parts = append(parts, a.knownHosts)
	}
	for _, key := range slices.Sorted(maps.Keys(r.secret)) {
		if !slices.Contains(labelKeys, key) {
			parts = append(parts, key, string(r.secret[key]))
		}
	}
	r.key = fingerprint.Key(parts)
	return r
}

// secrets are what a session derived from a credential.
type secrets struct {
	mu      sync.Mutex
	derived []string
}

func (s *secrets) add(derived ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.derived = append(s.derived, derived...)
}

func (s *secrets) with(remote *remote) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(remote.secrets(), s.derived...)
}

// secrets lists what a server might echo, and a message must not.
func (r *remote) secrets() []string {
	secrets := r.secret.Confidential(r.location.User)
	for _, values := range r.location.Query() {
		if !strings.Contains(r.location.String(), values[0]) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

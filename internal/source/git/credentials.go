package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
)

var (
	credentialKeys = []string{
		"username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey",
		"gcpServiceAccountKey", "useAzureWorkloadIdentity", "azureServicePrincipalClientSecret",
	}
	// insecureKeys count only in a repository's own Secret, as in Argo CD.
	insecureKeys = []string{"insecure", "insecureIgnoreHostKey"}
	// labelKeys describe a Secret, and have no part in reaching the repository.
	labelKeys = []string{"url", "name", "type"}
)

// settings are the keys of a repository or repo-creds Secret.
type settings map[string][]byte

func (s settings) text(key string) string { return strings.TrimRight(string(s[key]), "\r\n") }

func (s settings) isTrue(key string) bool {
	value, _ := strconv.ParseBool(s.text(key)) // Anything else is false.
	return value
}

func (s settings) has(key string) bool { return s.text(key) != "" && s.text(key) != "false" }

func (s settings) hasCredential() bool { return slices.ContainsFunc(credentialKeys, s.has) }

func (s settings) isInsecure() bool { return slices.ContainsFunc(insecureKeys, s.isTrue) }

func (s settings) only(keys ...string) settings {
	kept := settings{}
	for _, key := range keys {
		kept[key] = s[key]
	}
	return kept
}

func (s settings) without(keys ...string) settings {
	kept := maps.Clone(s)
	maps.DeleteFunc(kept, func(key string, _ []byte) bool { return slices.Contains(keys, key) })
	return kept
}

// borrowing adds a lender's credential to a Secret that has none. A credential goes only where its own project sends
// it, so the Secret of another project cannot give it a proxy or an API.
func (s settings) borrowing(lender settings) settings {
	if lender.hasCredential() && lender.text("project") != s.text("project") {
		return s.only(insecureKeys...).over(lender)
	}
	return s.over(lender)
}

// over returns s, with base supplying the keys that it lacks.
func (s settings) over(base settings) settings {
	merged := settings{}
	maps.Copy(merged, base)
	for key, value := range s {
		if len(value) > 0 {
			merged[key] = value
		}
	}
	return merged
}

// access is what one project may use to reach repositories.
type access struct {
	// repositories and templates have the project's own Secrets first, then the unscoped ones.
	repositories, templates []settings
	// authorities maps host names to PEM certificates.
	authorities map[string]string
	knownHosts  string
	// tenant is the set's namespace, unless that is Argo CD's.
	tenant string
	// withheld ends a message about a missing credential, if any were left out.
	withheld string
}

// accessOf leaves out what a set outside Argo CD's namespace may not use. project is nil if unknown.
func (c *Client) accessOf(ctx context.Context, request Request, project *argo.AppProject) (*access, error) {
	if request.Namespace == "" || request.Namespace == c.installation.Namespace {
		return c.accessFor(ctx, request.Project)
	}
	owner, withheld := request.Project, ""
	if project != nil && !project.AdmitsNamespace(request.Namespace) {
		owner = ""
		withheld = fmt.Sprintf("; the Secrets of the project %q are left out, since its sourceNamespaces does not admit the set's namespace", request.Project)
	}
	access, err := c.accessFor(ctx, owner)
	if err != nil {
		return nil, err
	}
	access.tenant, access.withheld = request.Namespace, withheld
	if access.withholdIdentities() {
		access.withheld += "; outside Argo CD's namespace, a set uses no workload identity, and a GitHub App only if its Secret names the set's project"
	}
	return access, nil
}

// withholdIdentities removes the controller's own identity, and GitHub Apps of no project. It reports whether there were any.
func (a *access) withholdIdentities() (found bool) {
	for _, secrets := range [...][]settings{a.repositories, a.templates} {
		for i, secret := range secrets {
			keys := []string{"useAzureWorkloadIdentity"}
			if secret.text("project") == "" {
				keys = append(keys, "githubAppID", "githubAppPrivateKey")
			}
			if slices.ContainsFunc(keys, secret.has) {
				secrets[i], found = secret.without(keys...), true
			}
		}
	}
	return found
}

func (c *Client) accessFor(ctx context.Context, project string) (*access, error) {
	repositories, errRepositories := c.secretsFor(ctx, "repository", project)
	templates, errTemplates := c.secretsFor(ctx, "repo-creds", project)
	authorities, errAuthorities := c.installation.Settings(ctx, "argocd-tls-certs-cm")
	hosts, errHosts := c.installation.Settings(ctx, "argocd-ssh-known-hosts-cm")
	if err := cmp.Or(errRepositories, errTemplates, errAuthorities, errHosts); err != nil {
		return nil, within("reading Argo CD's repository settings", err)
	}
	return &access{repositories: repositories, templates: templates, authorities: authorities, knownHosts: hosts["ssh_known_hosts"]}, nil
}

func (c *Client) secretsFor(ctx context.Context, secretType, project string) ([]settings, error) {
	secrets, err := c.installation.Secrets(ctx, secretType)
	if errors.Is(err, argo.ErrNotChecked) {
		return nil, nil
	}
	return append(ofProject(secrets, project), ofProject(secrets, "")...), err
}

func ofProject(secrets []corev1.Secret, project string) (owned []settings) {
	for i := range secrets {
		if data := settings(secrets[i].Data); data.text("project") == project {
			owned = append(owned, data)
		}
	}
	return owned
}

// remote is a repository with all that decides what its server lets us see.
type remote struct {
	location *location
	settings settings
	// owner is whose installation of a GitHub App is used.
	owner  string
	access *access
	// key differs whenever the URL, the credential, its project or the trust in the server does.
	key string
}

// remote chooses the credential for a repository. A submodule without one has its parent's, on the same server only.
func (a *access) remote(location *location, parent *remote) *remote {
	r := &remote{location: location, access: a, settings: a.repositoryAt(location)}
	r.owner, _, _ = strings.Cut(location.name(), "/")
	if !r.settings.hasCredential() {
		r.settings = r.settings.borrowing(a.templateFor(location).without(insecureKeys...))
	}
	switch {
	case parent == nil, r.settings.hasCredential():
	case sameServer(&location.URL, &parent.location.URL):
		r.settings = r.settings.borrowing(parent.settings)
		r.owner = parent.owner
	case !r.settings.has("proxy") && (location.Scheme == "ssh") == (parent.location.Scheme == "ssh"):
		r.settings = r.settings.over(parent.settings.only("proxy", "noProxy"))
	}
	parts := []string{location.URL.String(), location.Path, r.owner, a.withheld, a.authorities[location.Hostname()]}
	if location.Scheme == "ssh" {
		parts = append(parts, a.knownHosts)
	}
	for _, key := range slices.Sorted(maps.Keys(r.settings)) {
		if len(r.settings[key]) > 0 && !slices.Contains(labelKeys, key) {
			parts = append(parts, key, string(r.settings[key]))
		}
	}
	r.key = fingerprint.Key(parts)
	return r
}

func (a *access) repositoryAt(wanted *location) (found settings) {
	for _, secret := range a.repositories {
		at, err := parseLocation(secret.text("url"))
		if err != nil || !sameServer(&at.URL, &wanted.URL) || at.name() != wanted.name() {
			continue
		}
		if found != nil && found.text("project") != secret.text("project") {
			break
		}
		if at.User.Username() == wanted.User.Username() {
			return secret
		}
		if found == nil {
			found = secret
		}
	}
	return found
}

// templateFor returns the repo-creds Secret with the longest prefix. The user and host must be equal: a prefix of the
// text alone would send the credential of example.com to example.com.evil.test.
func (a *access) templateFor(wanted *location) (found settings) {
	longest := -1
	for _, secret := range a.templates {
		at, err := parseLocation(secret.text("url"))
		if errors.Is(err, errLocalPath) {
			at, err = parseLocation(secret.text("url") + ":") // git@example.com
		}
		if err != nil || at.Scheme != wanted.Scheme || at.Hostname() != wanted.Hostname() {
			continue
		}
		if !strings.EqualFold(at.User.Username(), wanted.User.Username()) {
			continue
		}
		if anyPort := at.Port() == "" && at.Path == ""; !anyPort && !sameServer(&at.URL, &wanted.URL) {
			continue
		}
		prefix := strings.TrimSuffix(strings.TrimLeft(strings.ToLower(at.Path), "/"), ".git")
		if length := len(at.Port()) + len(prefix); length > longest && strings.HasPrefix(wanted.name()+"/", prefix) {
			found, longest = secret, length
		}
	}
	return found
}

// secrets are what a conversation derived from a credential.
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
	secrets := []string{r.settings.text("password"), r.settings.text("bearerToken")}
	users := []*url.Userinfo{r.location.User}
	if proxy, err := url.Parse(r.settings.text("proxy")); err == nil {
		users = append(users, proxy.User)
	}
	const shortestToken = 12 // Masking a name such as "git" would garble the message.
	for _, user := range users {
		password, _ := user.Password()
		secrets = append(secrets, password)
		if len(user.Username()) >= shortestToken {
			secrets = append(secrets, user.Username())
		}
	}
	for _, values := range r.location.Query() {
		if !strings.Contains(r.location.String(), values[0]) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

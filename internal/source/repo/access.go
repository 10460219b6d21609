// Package repo finds, among Argo CD's Secrets, the one with which a set may read a Git or OCI repository.
package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// Access is what one set may use to reach repositories.
type Access struct {
	// repositories and templates have the project's own Secrets first, then the unscoped ones.
	repositories, templates []locatedSecret
	// Authorities maps host names to PEM certificates.
	Authorities map[string]string
	// Tenant is the set's namespace, unless that is Argo CD's.
	Tenant string
	// Withheld ends a message about a missing credential, if any were left out.
	Withheld string
}

type locatedSecret struct {
	Secret
	at *url.URL
}

// Load reads the Secrets of a project and those of none, without what a set outside Argo CD's namespace may not use.
// locate returns the URL of a Secret, or nil for one that is for another kind of repository.
func Load(ctx context.Context, from argo.Installation, project, namespace string, locate func(Secret) *url.URL) (*Access, error) {
	a := &Access{}
	if namespace != from.Namespace {
		a.Tenant = namespace
	}
	projects := []string{project, ""}
	if project == "" {
		projects = projects[1:]
	} else if admitted, err := from.Admits(ctx, project, namespace); err == nil && !admitted {
		projects = projects[1:]
		a.Withheld = fmt.Sprintf("; the Secrets of the project %q, whose sourceNamespaces does not admit %q, are left out", project, namespace)
	} else if err != nil && !errors.Is(err, argo.ErrNotChecked) {
		return nil, sourceerr.Wrap(fmt.Sprintf("reading the project %q", project), err)
	}
	var errRepositories, errTemplates, errAuthorities error
	a.repositories, errRepositories = listSecrets(ctx, from, "repository", projects, locate)
	a.templates, errTemplates = listSecrets(ctx, from, "repo-creds", projects, locate)
	a.Authorities, errAuthorities = from.Settings(ctx, "argocd-tls-certs-cm")
	if err := cmp.Or(errRepositories, errTemplates, errAuthorities); err != nil {
		return nil, sourceerr.Wrap("reading Argo CD's repository settings", err)
	}
	if a.Tenant != "" && a.withholdIdentities() {
		a.Withheld += "; outside Argo CD's namespace, a set uses no workload identity, and a GitHub App only if its Secret names the set's project"
	}
	return a, nil
}

func listSecrets(ctx context.Context, from argo.Installation, secretType string, projects []string, locate func(Secret) *url.URL) ([]locatedSecret, error) {
	secrets, err := from.Secrets(ctx, secretType)
	if errors.Is(err, argo.ErrNotChecked) {
		return nil, nil
	}
	var located []locatedSecret
	for _, project := range projects {
		for i := range secrets {
			secret := Secret(secrets[i].Data)
			if secret.Text("project") != project {
				continue
			}
			if at := locate(secret); at != nil {
				located = append(located, locatedSecret{secret, at})
			}
		}
	}
	return located, err
}

// withholdIdentities removes the controller's own identity, and GitHub Apps of no project. It reports whether there were any.
func (a *Access) withholdIdentities() (found bool) {
	for _, secrets := range [...][]locatedSecret{a.repositories, a.templates} {
		for i, secret := range secrets {
			keys := []string{"useAzureWorkloadIdentity"}
			if secret.Text("project") == "" {
				keys = append(keys, "githubAppID", "githubAppPrivateKey")
			}
			if slices.ContainsFunc(keys, secret.Has) {
				secrets[i].Secret, found = secret.without(keys...), true
			}
		}
	}
	return found
}

// Find returns a repository's own Secret and, if that has no credential, the repo-creds Secret that lends it one.
// Either may be nil.
func (a *Access) Find(wanted *url.URL) (own, lender Secret) {
	if own = a.repositoryAt(wanted); own.HasCredential() {
		return own, nil
	}
	return own, a.templateFor(wanted).without(insecureKeys...)
}

// repositoryAt prefers, among the Secrets of one project, that for the same user.
func (a *Access) repositoryAt(wanted *url.URL) (found Secret) {
	for _, secret := range a.repositories {
		if !SameServer(secret.at, wanted) || Name(secret.at) != Name(wanted) {
			continue
		}
		if found != nil && found.Text("project") != secret.Text("project") {
			break
		}
		if secret.at.User.Username() == wanted.User.Username() {
			return secret.Secret
		}
		if found == nil {
			found = secret.Secret
		}
	}
	return found
}

// templateFor returns the repo-creds Secret with the longest prefix. The user and host must be equal: a prefix of the
// text alone would send the credential of example.com to example.com.evil.test.
func (a *Access) templateFor(wanted *url.URL) (found Secret) {
	longest := -1
	for _, secret := range a.templates {
		at := secret.at
		if at.Scheme != wanted.Scheme || at.Hostname() != wanted.Hostname() || !strings.EqualFold(at.User.Username(), wanted.User.Username()) {
			continue
		}
		if anyPort := at.Port() == "" && at.Path == ""; !anyPort && !SameServer(at, wanted) {
			continue
		}
		prefix := strings.TrimSuffix(strings.TrimLeft(strings.ToLower(at.Path), "/"), ".git")
		if length := len(at.Port()) + len(prefix); length > longest && strings.HasPrefix(Name(wanted)+"/", prefix) {
			found, longest = secret.Secret, length
		}
	}
	return found
}

package oci

import (
	"context"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// access is a repository with all that decides what its registry lets us see.
type access struct {
	repository name.Repository
	secret     repo.Secret
	// authorities are PEM certificates. Where there are some, no others are trusted.
	authorities string
	// withheld is [repo.Access.Withheld].
	withheld string
}

func (c *Client) accessFor(ctx context.Context, request git.Request) (access, error) {
	address := Address(request.URL + "/" + request.Chart)
	if _, err := parseRepository(address); err != nil {
		return access{}, err
	}
	secrets, err := repo.Load(ctx, c.installation, request.Project, request.Namespace, locateSecret)
	if err != nil {
		return access{}, err
	}
	at := urlOf(address)
	own, lender := secrets.Find(at)
	if own == nil && request.Chart != "" {
		own, lender = secrets.Find(urlOf(Address(request.URL))) // A Helm repository's Secret names the path above its charts.
	}
	a := access{secret: own.BorrowingStrictly(lender), authorities: secrets.Authorities[at.Hostname()], withheld: secrets.Withheld}
	var options []name.Option
	if a.plainHTTP() {
		options = append(options, name.Insecure)
	}
	a.repository, err = parseRepository(address, options...)
	return a, err
}

func (a access) plainHTTP() bool { return a.secret.IsTrue("insecureOCIForceHttp") }

func locateSecret(secret repo.Secret) *url.URL {
	if strings.HasPrefix(strings.ToLower(secret.Text("url")), scheme) || secret.IsTrue("enableOCI") || secret.Text("type") == "oci" {
		return urlOf(Address(secret.Text("url")))
	}
	return nil
}

// urlOf always gives a path, so that a Secret for a bare host does not serve its other ports.
func urlOf(address string) *url.URL {
	host, path, _ := strings.Cut(address, "/")
	return &url.URL{Scheme: "oci", Host: host, Path: "/" + path}
}

// parseRepository never falls back on Docker Hub, as the library does for a host without a dot.
func parseRepository(address string, options ...name.Option) (name.Repository, error) {
	host, path, _ := strings.Cut(address, "/")
	registry, errHost := name.NewRegistry(host, append(options, name.StrictValidation)...)
	if errHost != nil || !pathPattern.MatchString(path) {
		return name.Repository{}, sourceerr.Invalid("repoURL must have the form oci://HOST/PATH, without a user, a tag or a digest")
	}
	return registry.Repo(path), nil
}

// key differs whenever the repository, the credential, its project or the trust in the registry does.
func (a access) key(revision string) string { return fingerprint.Key(a, revision) }

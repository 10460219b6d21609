package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/oci"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
)

// repository is a URL, and what an Argo CD has for reaching it.
type repository struct {
	url    *url.URL
	secret repo.Secret
	// authorities are PEM certificates.
	authorities string
}

func isHTTP(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// locate returns nil for what is no URL. An address without a scheme is that of a registry.
func locate(address string) *url.URL {
	if !isHTTP(address) {
		address = "oci://" + oci.Address(address)
	}
	at, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil {
		return nil
	}
	at.Path = cmp.Or(at.Path, "/") // The Secret of a bare host must not serve its other ports.
	return at
}

// findRepository resolves an alias, and chooses the Secret as for a Git repository. In a registry, the Secret of a path
// also serves what is below it.
func findRepository(ctx context.Context, from argo.Installation, address, project string) (repository, error) {
	alias, isAlias := strings.CutPrefix(strings.Replace(address, "alias:", "@", 1), "@")
	access, err := repo.Load(ctx, from, project, from.Namespace, func(secret repo.Secret) *url.URL {
		if isAlias && secret.Text("name") == alias {
			address, isAlias = secret.Text("url"), false
		}
		return locate(secret.Text("url"))
	})
	at := locate(address)
	switch {
	case err != nil:
		return repository{}, err
	case isAlias:
		return repository{}, fmt.Errorf("no repository Secret among the inputs has the name %q", alias)
	case at == nil:
		return repository{}, errors.New("its repository is no URL")
	}
	own, lender := access.Find(at)
	for above := *at; own == nil && lender == nil && !isHTTP(address) && above.Path != "/"; {
		above.Path = path.Dir(above.Path)
		own, lender = access.Find(&above)
	}
	secret := own.Borrowing(lender).Only("username", "password", "tlsClientCertData", "tlsClientCertKey", "insecure", "insecureOCIForceHttp", "proxy", "noProxy")
	return repository{at, secret, access.Authorities[at.Hostname()]}, nil
}

// pull gets a chart or another artifact from a registry.
func pull(ctx context.Context, from argo.Installation, r repository, request Request) (Chart, error) {
	address := r.url.JoinPath(request.Name).String()
	from.Reader = withSecret{from.Reader, repo.Secret{"url": []byte(address)}.Over(r.secret)}
	tree, err := oci.NewClient(from, oci.Options{MaxBytes: maxBytes}).Open(ctx, git.Request{URL: address, Revision: cmp.Or(request.Version, "*")})
	if err != nil {
		return Chart{}, err
	}
	files := Files{}
	for _, name := range tree.Files() {
		if files[name], err = tree.ReadFile(name, maxBytes); err != nil {
			return Chart{}, err
		}
	}
	if request.Name == "" {
		return Chart{tree.Commit(), files.Pack()}, nil
	}
	return Chart{ReadMetadata(files[MetadataFile]).Version, files.Pack()}, nil
}

// withSecret lists one Secret, for the artifact itself. That of a Helm repository names only the path above its charts.
type withSecret struct {
	client.Reader
	secret repo.Secret
}

func (w withSecret) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	into.(*corev1.SecretList).Items = []corev1.Secret{{Data: w.secret}}
	return nil
}

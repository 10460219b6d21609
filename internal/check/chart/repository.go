package chart

import (
	"context"
	"fmt"
	"net/url"
	"slices"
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
	url    string
	secret repo.Secret
	// authorities are PEM certificates.
	authorities string
}

func isHTTP(address string) bool {
	return strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
}

// findRepository takes the Secret with the longest URL that leads to the address, and prefers one with credentials.
func findRepository(ctx context.Context, from argo.Installation, address, project string) (repository, error) {
	// What cannot be read of these is as if it were absent: the server then says whether it was needed.
	own, _ := from.Secrets(ctx, "repository")
	templates, _ := from.Secrets(ctx, "repo-creds")
	authorities, _ := from.Settings(ctx, "argocd-tls-certs-cm")
	secrets := slices.DeleteFunc(slices.Concat(own, templates), func(secret corev1.Secret) bool {
		return text(secret, "project") != "" && text(secret, "project") != project
	})
	if name, isAlias := strings.CutPrefix(strings.Replace(address, "alias:", "@", 1), "@"); isAlias {
		i := slices.IndexFunc(secrets, func(secret corev1.Secret) bool { return text(secret, "name") == name })
		if i < 0 {
			return repository{}, fmt.Errorf("no repository Secret among the inputs has the name %q", name)
		}
		address = text(secrets[i], "url")
	}
	found := repository{url: strings.TrimRight(address, "/")}
	if parsed, err := url.Parse(address); err == nil {
		found.authorities = authorities[parsed.Hostname()]
	}
	slices.SortStableFunc(secrets, func(a, b corev1.Secret) int { return len(text(b, "url")) - len(text(a, "url")) })
	for _, secret := range secrets {
		if !strings.HasPrefix(oci.Address(address)+"/", oci.Address(text(secret, "url"))+"/") {
			continue
		}
		found.secret = repo.Secret(secret.Data).Only("username", "password", "tlsClientCertData", "tlsClientCertKey", "insecure", "insecureOCIForceHttp")
		if found.secret.HasCredential() {
			break
		}
	}
	return found, nil
}

func text(secret corev1.Secret, key string) string { return repo.Secret(secret.Data).Text(key) }

// pull gets a chart or another artifact from a registry.
func pull(ctx context.Context, from argo.Installation, r repository, request Request) (Chart, error) {
	r.url = "oci://" + oci.Address(r.url+"/"+request.Name)
	from.Reader = withSecret{from.Reader, r}
	if request.Version == "" {
		request.Version = "*"
	}
	tree, err := oci.NewClient(from, oci.Options{MaxBytes: maxBytes}).Open(ctx, git.Request{URL: r.url, Revision: request.Version})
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
	repository
}

func (w withSecret) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	into.(*corev1.SecretList).Items = []corev1.Secret{{Data: repo.Secret{"url": []byte(w.url)}.Over(w.secret)}}
	return nil
}

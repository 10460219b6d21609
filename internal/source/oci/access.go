package oci

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// access is a repository with all that decides what its registry lets us see.
type access struct {
	repository name.Repository
	settings
	// authorities are PEM certificates. Where there are some, no others are trusted.
	authorities string
}

// settings are the keys of a repository or repo-creds Secret. The zero value stands for no Secret.
type settings struct {
	address, project      string
	username, password    string
	clientCert, clientKey string
	proxy, noProxy        string
	insecure, plainHTTP   bool
}

func (s settings) hasCredential() bool {
	return s.username != "" || s.password != "" || s.clientCert != ""
}

func (c *Client) accessFor(ctx context.Context, request git.Request) (access, error) {
	address := Address(request.URL)
	if _, err := parseRepository(address); err != nil {
		return access{}, err
	}
	repositories, errRepositories := c.secretsFor(ctx, "repository", request.Project)
	templates, errTemplates := c.secretsFor(ctx, "repo-creds", request.Project)
	authorities, errAuthorities := c.installation.Settings(ctx, "argocd-tls-certs-cm")
	if err := cmp.Or(errRepositories, errTemplates, errAuthorities); err != nil {
		return access{}, within("reading Argo CD's repository settings", err)
	}
	chosen := choose(address, repositories, templates)
	if chosen.project != "" {
		admitted, err := c.installation.Admits(ctx, chosen.project, request.Namespace)
		if err != nil {
			return access{}, within(fmt.Sprintf("reading project %q", chosen.project), err)
		}
		if !admitted {
			return access{}, unauthorized("its Secret belongs to project %q, whose sourceNamespaces does not admit %q", chosen.project, request.Namespace)
		}
	}
	var options []name.Option
	if chosen.plainHTTP {
		options = append(options, name.Insecure)
	}
	repository, err := parseRepository(address, options...)
	host := url.URL{Host: repository.RegistryStr()}
	return access{repository: repository, settings: chosen, authorities: authorities[host.Hostname()]}, err
}

// parseRepository never falls back on Docker Hub, as the library does for a host without a dot.
func parseRepository(address string, options ...name.Option) (name.Repository, error) {
	host, path, _ := strings.Cut(address, "/")
	registry, errHost := name.NewRegistry(host, append(options, name.StrictValidation)...)
	if errHost != nil || !pathPattern.MatchString(path) {
		return name.Repository{}, invalid("repoURL must have the form oci://HOST/PATH, without a user, a tag or a digest")
	}
	return registry.Repo(path), nil
}

// secretsFor returns the project's own Secrets for OCI first, and then the unscoped ones.
func (c *Client) secretsFor(ctx context.Context, secretType, project string) ([]settings, error) {
	secrets, err := c.installation.Secrets(ctx, secretType)
	if errors.Is(err, argo.ErrNotChecked) {
		return nil, nil
	}
	var own, unscoped []settings
	for i := range secrets {
		switch found, isOCI := settingsOf(&secrets[i]); {
		case !isOCI:
		case found.project == "":
			unscoped = append(unscoped, found)
		case found.project == project:
			own = append(own, found)
		}
	}
	return append(own, unscoped...), err
}

func settingsOf(secret *corev1.Secret) (_ settings, isOCI bool) {
	text := func(key string) string { return strings.TrimRight(string(secret.Data[key]), "\r\n") }
	isTrue := func(key string) bool {
		value, _ := strconv.ParseBool(text(key)) // Anything else is false.
		return value
	}
	isOCI = strings.HasPrefix(strings.ToLower(text("url")), scheme) || isTrue("enableOCI") || text("type") == "oci"
	return settings{
		address: Address(text("url")), project: text("project"),
		username: text("username"), password: text("password"),
		clientCert: text("tlsClientCertData"), clientKey: text("tlsClientCertKey"),
		proxy: text("proxy"), noProxy: text("noProxy"),
		insecure: isTrue("insecure"), plainHTTP: isTrue("insecureOCIForceHttp"),
	}, isOCI
}

// choose returns the repository's own Secret or, if that has no credential, the template with the longest prefix.
func choose(address string, repositories, templates []settings) settings {
	var own, template settings
	for _, candidate := range repositories {
		if candidate.address == address {
			own = candidate
			break
		}
	}
	for _, candidate := range templates {
		if len(candidate.address) > len(template.address) && covers(candidate.address, address) {
			template = candidate
		}
	}
	if own.hasCredential() || template.address == "" {
		return own
	}
	template.insecure = false
	if own.project != template.project && own.project != "" {
		// A project's Secret must not say which way the platform's credential travels.
		return template
	}
	template.insecure = own.insecure
	if own.proxy != "" {
		template.proxy = own.proxy
		template.noProxy = own.noProxy
	}
	return template
}

// covers demands an equal host: a prefix of the text alone would send the credential of example.com to example.com.test.
func covers(prefix, address string) bool {
	if !strings.Contains(prefix, "/") {
		prefix += "/"
	}
	return strings.HasPrefix(address, prefix)
}

// key differs whenever the repository, the credential, its project or the trust in the registry does.
func (a access) key(revision string) string {
	return fingerprint.Key(a, revision)
}

// secrets lists what a server might echo, and a message must not.
func (a access) secrets() []string {
	secrets := []string{a.password, base64.StdEncoding.EncodeToString([]byte(a.username + ":" + a.password))}
	if proxy, err := url.Parse(a.proxy); err == nil {
		password, _ := proxy.User.Password()
		secrets = append(secrets, password)
	}
	return secrets
}

package scm

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const strictSecretType = "scm-creds" //nolint:gosec // A label value.

// secretRef names a key of a Secret in the set's namespace.
type secretRef struct {
	SecretName string `json:"secretName"`
	Key        string `json:"key"`
}

// tlsSettings say which certificates a generator trusts.
type tlsSettings struct {
	Insecure bool `json:"insecure"`
	CARef    *struct {
		ConfigMapName string `json:"configMapName"`
		Key           string `json:"key"`
	} `json:"caRef"`
}

// basicOrBearer is how both Bitbuckets are logged in to.
type basicOrBearer struct {
	BasicAuth *struct {
		Username    string     `json:"username"`
		PasswordRef *secretRef `json:"passwordRef"`
	} `json:"basicAuth"`
	BearerToken *struct {
		TokenRef *secretRef `json:"tokenRef"`
	} `json:"bearerToken"`
}

func (a basicOrBearer) credential(ctx context.Context, c *call) (http.Header, error) {
	switch {
	case a.BearerToken != nil:
		token, err := c.token(ctx, a.BearerToken.TokenRef, "")
		return authorization("Bearer", token), err
	case a.BasicAuth != nil:
		password, err := c.secretValue(ctx, a.BasicAuth.PasswordRef)
		return basicAuthorization(a.BasicAuth.Username, password), err
	default:
		return nil, nil
	}
}

// authorization returns no header for an empty token.
func authorization(scheme, token string) http.Header {
	if token == "" {
		return nil
	}
	return http.Header{"Authorization": {scheme + " " + token}}
}

func basicAuthorization(user, password string) http.Header {
	if user == "" && password == "" {
		return nil
	}
	return authorization("Basic", base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

func checkCredential(credential http.Header) error {
	for name := range credential {
		if !httpguts.ValidHeaderFieldValue(credential.Get(name)) {
			return sourceerr.Unauthorized("the token holds a line break or another control character")
		}
	}
	return nil
}

// TokenUse is a token from the environment that a generator would send.
type TokenUse struct {
	Variable, API string
	// OwnTrust says that the generator chooses which certificates count.
	OwnTrust bool
}

// isTenant reports whether the set is outside Argo CD's namespace, and so gets none of the controller's own credentials.
func (c *call) isTenant() bool { return c.request.Namespace != c.installation.Namespace }

// environmentToken returns "" for one that must not go there.
func (c *call) environmentToken(use TokenUse) string {
	token := os.Getenv(use.Variable)
	if token == "" || c.writes {
		return ""
	}
	if c.isTenant() {
		c.withheldVariable = use.Variable
		return ""
	}
	if may := c.options.MaySendToken; may != nil && !may(use) {
		return ""
	}
	return token
}

// token returns the referenced value or, if that is empty, the fallback.
func (c *call) token(ctx context.Context, ref *secretRef, fallback string) (string, error) {
	token, err := c.secretValue(ctx, ref)
	if err != nil {
		return "", err
	}
	switch token = cmp.Or(token, fallback); {
	case token != "" || !c.anonymityHidesRows:
		return token, nil
	case c.withheldVariable != "": // Argo CD lists with that token, so a shorter list would delete its Applications.
		return "", sourceerr.Unauthorized("%s serves only the sets in Argo CD's namespace; give this generator a token of its own", c.withheldVariable)
	case ref != nil:
		return "", sourceerr.Unauthorized("key %q of Secret %q is empty; to list only what is public, remove the reference",
			ref.Key, c.request.Namespace+"/"+ref.SecretName)
	}
	return "", nil
}

// secretValue returns "" for no reference.
func (c *call) secretValue(ctx context.Context, ref *secretRef) (string, error) {
	if ref == nil {
		return "", nil
	}
	secret, err := c.secret(ctx, c.request.Namespace, ref.SecretName)
	if err != nil {
		return "", err
	}
	name := c.request.Namespace + "/" + ref.SecretName
	if c.options.StrictTokenRefs && secret.Labels[argo.LabelSecretType] != strictSecretType {
		return "", sourceerr.Unauthorized("Secret %q lacks the label %s=%s (--token-ref-strict-mode)", name, argo.LabelSecretType, strictSecretType)
	}
	value, ok := secret.Data[ref.Key]
	if !ok {
		return "", sourceerr.Unauthorized("Secret %q has no key %q", name, ref.Key)
	}
	return string(value), nil
}

func (c *call) secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	if name == "" {
		return nil, sourceerr.Invalid("a reference to a Secret has no name")
	}
	secret, err := c.installation.Secret(ctx, namespace, name)
	return secret, readFailure(err, fmt.Sprintf("Secret %q", namespace+"/"+name), appsetstatus.ReasonUnauthorized)
}

// admitTenant lets a set outside Argo CD's namespace use a Secret in it only if that belongs to the set's project, and
// the project admits the set's namespace. A set whose project is a template may belong to any that admits it.
func (c *call) admitTenant(ctx context.Context, secret *corev1.Secret) error {
	if !c.isTenant() {
		return nil
	}
	namespace, project := c.request.Namespace, strings.TrimSpace(string(secret.Data["project"]))
	switch {
	case project == "":
		return sourceerr.Unauthorized("it has no key \"project\", so it serves only the sets in Argo CD's namespace")
	case c.request.Project != "" && c.request.Project != project:
		return sourceerr.Unauthorized("it belongs to project %q, and the set to %q", project, c.request.Project)
	}
	admitted, err := c.installation.Admits(ctx, project, namespace)
	if err != nil {
		return readFailure(err, fmt.Sprintf("project %q", project), appsetstatus.ReasonUnauthorized)
	}
	if !admitted {
		return sourceerr.Unauthorized("the sourceNamespaces of project %q does not admit namespace %q", project, namespace)
	}
	return nil
}

func (c *call) configMap(ctx context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	if name == "" {
		return nil, sourceerr.Invalid("a reference to a ConfigMap has no name")
	}
	configMap, err := c.installation.ConfigMap(ctx, namespace, name)
	return configMap, readFailure(err, fmt.Sprintf("ConfigMap %q", namespace+"/"+name), appsetstatus.ReasonInvalidGenerator)
}

func readFailure(err error, object string, whenMissing appsetstatus.Reason) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, argo.ErrNotChecked):
		return fmt.Errorf("%s: %w", object, err)
	case apierrors.IsNotFound(err):
		return appsetstatus.Errorf(whenMissing, "%s does not exist", object)
	default:
		return sourceerr.Unavailable("cannot read %s: %s", object, redact.Stable(err.Error()))
	}
}

func (s tlsSettings) route(ctx context.Context, c *call) (fetch.Route, error) {
	if s.CARef == nil {
		return fetch.Route{Insecure: s.Insecure}, nil
	}
	configMap, err := c.configMap(ctx, c.request.Namespace, s.CARef.ConfigMapName)
	if err != nil {
		return fetch.Route{}, err
	}
	certificates, ok := configMap.Data[s.CARef.Key]
	if !ok {
		return fetch.Route{}, sourceerr.Invalid("ConfigMap %q has no key %q", c.request.Namespace+"/"+s.CARef.ConfigMapName, s.CARef.Key)
	}
	return fetch.Route{Insecure: s.Insecure, CAs: certificates}, nil
}

package git

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azurecloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	azurepolicy "github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/golang-jwt/jwt/v4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	googleScope = "https://www.googleapis.com/auth/cloud-platform"
	// azureDevOpsScope is the same in every tenant.
	azureDevOpsScope = "499b84ac-1321-427f-aa17-267ca6975798/.default"
	// tokenMargin is how long a token must still be valid to be used again.
	tokenMargin        = 5 * time.Minute
	maxTokenReplyBytes = 1 << 20
)

// cloudKeys decide which token a Secret gets, and by which way.
var cloudKeys = []string{
	"gcpServiceAccountKey", "useAzureWorkloadIdentity", "azureServicePrincipalClientSecret", "azureActiveDirectoryEndpoint",
	"azureServicePrincipalClientId", "azureServicePrincipalClientID", "azureServicePrincipalTenantId", "azureServicePrincipalTenantID",
	"proxy", "noProxy", "project",
}

type minter func(context.Context, *http.Client, repo.Secret) (cache.Token, error)

// cloudToken shares a token between the repositories of one credential, until it is about to expire.
func (v *remoteSession) cloudToken(ctx context.Context, mint minter) (cache.Token, error) {
	secret := v.remote.secret
	key := "token " + fingerprint.Key(secret.Only(cloudKeys...))
	client := &http.Client{Timeout: v.options.Timeout, Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		// What the Secret says about the Git server's TLS does not hold for the identity provider.
		response, err := v.transmit(request, nil)
		if err == nil {
			response.Body = http.MaxBytesReader(nil, response.Body, maxTokenReplyBytes)
		}
		return response, err
	})}
	return v.cache.Token(ctx, key, func(ctx context.Context) (cache.Token, error) { return mint(ctx, client, secret) })
}

// googleToken accepts only a service account's key: other kinds of Google credential name files and programs.
func googleToken(ctx context.Context, client *http.Client, secret repo.Secret) (cache.Token, error) {
	account, err := google.JWTConfigFromJSON(secret["gcpServiceAccountKey"], googleScope)
	if err != nil {
		return cache.Token{}, sourceerr.Unauthorized("gcpServiceAccountKey is not the JSON key of a service account")
	}
	if _, err := jwt.ParseRSAPrivateKeyFromPEM(account.PrivateKey); err != nil {
		return cache.Token{}, sourceerr.Unauthorized("the private_key in gcpServiceAccountKey is not an RSA key in PEM format")
	}
	token, err := account.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, client)).Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return cache.Token{}, tokenRefused("gcpServiceAccountKey", refusal.Response.StatusCode)
	}
	if err != nil {
		return cache.Token{}, sourceerr.Wrap("getting a token for gcpServiceAccountKey", err)
	}
	return cache.Token{User: account.Email, Value: token.AccessToken, RefreshAt: token.Expiry.Add(-tokenMargin)}, nil
}

func azureOptions(client *http.Client, authority string) azcore.ClientOptions {
	// The set is retried anyway, with its own back-off.
	noRetries := azurepolicy.RetryOptions{MaxRetries: -1}
	return azcore.ClientOptions{Transport: client, Retry: noRetries, Cloud: azurecloud.Configuration{ActiveDirectoryAuthorityHost: authority}}
}

func azureWorkloadToken(ctx context.Context, client *http.Client, _ repo.Secret) (cache.Token, error) {
	options := &azidentity.WorkloadIdentityCredentialOptions{ClientOptions: azureOptions(client, ""), DisableInstanceDiscovery: true}
	identity, err := azidentity.NewWorkloadIdentityCredential(options)
	if err != nil {
		return cache.Token{}, sourceerr.Unauthorized("its Secret has useAzureWorkloadIdentity, but this process has no workload identity: %v", err)
	}
	return azureToken(ctx, identity, "useAzureWorkloadIdentity")
}

func azurePrincipalToken(ctx context.Context, client *http.Client, secret repo.Secret) (cache.Token, error) {
	// Argo CD spells these one way in a repository Secret, and the other in repo-creds.
	tenant := cmp.Or(secret.Text("azureServicePrincipalTenantId"), secret.Text("azureServicePrincipalTenantID"))
	id := cmp.Or(secret.Text("azureServicePrincipalClientId"), secret.Text("azureServicePrincipalClientID"))
	if tenant == "" || id == "" {
		return cache.Token{}, sourceerr.Unauthorized("azureServicePrincipalClientSecret needs azureServicePrincipalClientId and azureServicePrincipalTenantId")
	}
	options := &azidentity.ClientSecretCredentialOptions{
		ClientOptions: azureOptions(client, secret.Text("azureActiveDirectoryEndpoint")), DisableInstanceDiscovery: true,
	}
	principal, err := azidentity.NewClientSecretCredential(tenant, id, secret.Text("azureServicePrincipalClientSecret"), options)
	if err != nil {
		return cache.Token{}, sourceerr.Unauthorized("the Azure service principal in its Secret cannot be used: %v", err)
	}
	return azureToken(ctx, principal, "azureServicePrincipalClientSecret")
}

func azureToken(ctx context.Context, credential azcore.TokenCredential, key string) (cache.Token, error) {
	token, err := credential.GetToken(ctx, azurepolicy.TokenRequestOptions{Scopes: []string{azureDevOpsScope}})
	if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && refusal.RawResponse != nil {
		return cache.Token{}, tokenRefused(key, refusal.RawResponse.StatusCode)
	}
	if err != nil {
		return cache.Token{}, sourceerr.Wrap("getting a token for "+key, err)
	}
	return cache.Token{Value: token.Token, RefreshAt: token.ExpiresOn.Add(-tokenMargin)}, nil
}

// tokenRefused leaves the reply out, which holds times and request ids.
func tokenRefused(key string, status int) error {
	reason := appsetstatus.ReasonUnauthorized
	if status == http.StatusTooManyRequests {
		reason = appsetstatus.ReasonRateLimited
	} else if status >= http.StatusInternalServerError {
		reason = appsetstatus.ReasonSourceUnavailable
	}
	return appsetstatus.Errorf(reason, "getting a token for %s: the identity provider answered %d %s", key, status, http.StatusText(status))
}

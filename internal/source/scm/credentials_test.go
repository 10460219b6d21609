package scm

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// failingReader counts the reads that it fails.
type failingReader struct {
	client.Reader
	err   error
	reads int
}

func (r *failingReader) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	r.reads++
	return r.err
}

func providersWith(text string) []providerCase {
	return slices.DeleteFunc(slices.Clone(allProviders), func(provider providerCase) bool {
		return !strings.Contains(provider.generator.spec, text)
	})
}

func TestATenantCannotSendATokenOutsideTheAllowList(t *testing.T) {
	eachProvider(t, providersWith(`"api"`), func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		generator, allowed := provider.generator.withOwn(`"api":"API"`), f.client.installation.Reader
		reader := &failingReader{err: errors.New("must not be read")}
		f.client.installation.Reader = reader
		f.client.options.AllowedProviders = []string{"https://git.example.com/", f.URL + "/", f.URL[:len(f.URL)-1]}
		assert.Contains(t, failure(t, appsetstatus.ReasonInvalidGenerator)(f.run(t, generator)), `--allowed-scm-providers, which are ["https://git.example.com/" `)
		assert.Zero(t, reader.reads)
		assert.Empty(t, f.seen())

		f.client.installation.Reader, f.client.options.AllowedProviders = allowed, []string{f.URL}
		assert.NotEmpty(t, f.keys(t, generator))
	})
}

func TestAProviderWithoutAnAPIPassesTheAllowList(t *testing.T) {
	f := newFixture(t, mockBitbucket(shop()), goodToken, Options{AllowedProviders: []string{"https://git.example.com/"}})
	assert.NotEmpty(t, f.keys(t, bitbucketPulls.withOwn(`"api":""`)))
}

func TestTurningProvidersOffLeavesPlugins(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := newFixture(t, provider.mock(shop()), goodToken, Options{Disabled: true})
		if provider.generator == inventory {
			assert.NotEmpty(t, f.keys(t, inventory))
			return
		}
		assert.Contains(t, failure(t, appsetstatus.ReasonInvalidGenerator)(f.run(t, provider.generator)), "--enable-scm-providers")
		assert.Empty(t, f.seen())
	})
}

func TestACredentialNeverFollowsARedirectToAnotherServer(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		other := newServer(t, provider.mock(shop()))
		f := newFixture(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect), goodToken, Options{})
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, provider.generator)), "redirects to another host")
		assert.Empty(t, other.seen())
	})
}

func TestACredentialNeverFollowsALinkToAnotherServer(t *testing.T) {
	other := newServer(t, mockBitbucket(shop()))
	f := newFixture(t, replying(http.StatusOK, "application/json", fmt.Sprintf(`{"values":[{"id":1}],"next":%q}`, other.URL)), goodToken, Options{})
	assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, bitbucketPulls)), "page 2: the reply links to another host")
	assert.Empty(t, other.seen())
}

func TestARenamedRepositoryIsFollowed(t *testing.T) {
	f := newFixture(t, mockGitHub(&forge{pulls: shop().pulls[:1]}), goodToken, Options{})
	f.fail("/basket/", http.RedirectHandler("/api/v3/repos/shop/cart/pulls", http.StatusMovedPermanently))
	assert.Equal(t, []string{"1"}, f.keys(t, githubPulls.withOwn(`"repo":"basket"`)))
}

func TestSecretsAreReadInTheSetsNamespace(t *testing.T) {
	eachProvider(t, providersWith(tokenRef), func(t *testing.T, provider providerCase) {
		f := newFixture(t, provider.mock(shop()), goodToken, Options{}, secret("other", "scm", map[string]string{"token": "another"}))
		require.NotEmpty(t, f.keys(t, provider.generator))
		f.request.Namespace = home
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, provider.generator)), `Secret "argocd/scm" does not exist`)
		// The cache does not lend one tenant's replies to another.
		f.request.Namespace = "other"
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, provider.generator)), "HTTP 401")
	})
}

func TestStrictModeNeedsTheLabel(t *testing.T) {
	eachProvider(t, providersWith(tokenRef), func(t *testing.T, provider providerCase) {
		labelled := secret("other", "scm", map[string]string{"token": goodToken})
		labelled.Labels = map[string]string{argo.LabelSecretType: "scm-creds"}
		f := newFixture(t, provider.mock(shop()), goodToken, Options{StrictTokenRefs: true}, labelled)
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, provider.generator)), "secret-type=scm-creds")
		assert.Empty(t, f.seen())
		f.request.Namespace = "other"
		assert.NotEmpty(t, f.keys(t, provider.generator))
	})
}

func TestAnUnusableToken(t *testing.T) {
	f := newFixture(t, mockGitHub(shop()), goodToken+"\n", Options{})
	assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, githubPulls)), "line break")
	assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, githubPulls.withOwn(`"tokenRef":{"key":"none"}`))), `no key "none"`)
	assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, azureRepos.withOwn(`"accessTokenRef":null`))), "accessTokenRef")
	assert.Empty(t, f.seen())
}

func TestWhatCannotBeReadIsPassedOn(t *testing.T) {
	eachProvider(t, providersWith("Ref"), func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		f.client.installation.Reader = &failingReader{err: fmt.Errorf("no cluster: %w", argo.ErrNotChecked)}
		_, err := f.run(t, provider.generator)
		require.ErrorIs(t, err, argo.ErrNotChecked)

		f.client.installation.Reader = &failingReader{err: errors.New("etcd is down")}
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, provider.generator)), "etcd is down")
		assert.Empty(t, f.seen())
	})
}

func TestAnEmptyTokenFallsBackToTheEnvironment(t *testing.T) {
	eachProvider(t, pullRequestProviders[:3], func(t *testing.T, provider providerCase) {
		f := newFixture(t, provider.mock(shop()), "", Options{}, secret(tenant, "wrong", map[string]string{"token": "wrong"}))
		f.client.installation.Namespace = tenant
		failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, provider.generator))
		t.Setenv(strings.ToUpper(provider.title)+"_TOKEN", goodToken)
		assert.NotEmpty(t, f.keys(t, provider.generator))
		assert.NotEmpty(t, f.keys(t, provider.generator.withOwn(`"tokenRef":null`)))
		failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, provider.generator.withOwn(`"tokenRef":{"secretName":"wrong"}`)))
	})
}

func TestATenantGetsNoneOfTheControllersCredentials(t *testing.T) {
	eachProvider(t, pullRequestProviders[:3], func(t *testing.T, provider providerCase) {
		f := newFixture(t, provider.mock(shop()), "", Options{})
		t.Setenv(strings.ToUpper(provider.title)+"_TOKEN", goodToken)
		anonymous := provider.generator.withOwn(`"tokenRef":null`)
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, anonymous)), "HTTP 401")
		hidingRows := anonymous.with(`"continueOnRepoNotFoundError":true`)
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, hidingRows)), "_TOKEN serves only")
	})
	f := newFixture(t, refusing(http.StatusBadGateway), goodToken, Options{})
	for _, fields := range []string{``, `,"role":"arn:aws:iam::111122223333:role/reader"`} {
		aws := scmProvider(`{"awsCodeCommit":{"region":"eu-west-1"` + fields + `}}`)
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(runGenerator(t, f.client, f.request, aws)), "AWS identity serves only")
	}
	assert.Empty(t, f.seen())
}

func TestABearerTokenBeatsBasicAuth(t *testing.T) {
	eachProvider(t, pullRequestProviders[3:5], func(t *testing.T, provider providerCase) {
		both := provider.generator.withOwn(`"basicAuth":{"username":"nobody"},"bearerToken":{"tokenRef":` + tokenRef + `}`)
		assert.Len(t, provider.fixture(t).keys(t, both), 5)
	})
}

func TestWhichCertificatesAreTrusted(t *testing.T) {
	isolate(t, "", "")
	secure := httptest.NewUnstartedServer(mockGitLab(shop()))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	installation := installationOf(tokenSecret(goodToken), configMap(tenant, "cas", map[string]string{"good": string(certificate), "bad": "text"}))
	run := func(c *Client, fields string) ([]Item, error) {
		return runGenerator(t, c, Request{Namespace: tenant}, gitlabPulls.withOwn(fmt.Sprintf(`"api":%q,%s`, secure.URL, fields)))
	}

	shared := NewClient(installation, Options{})
	for _, fields := range []string{`"insecure":true`, `"caRef":{"configMapName":"cas","key":"good"}`} {
		items, err := run(shared, fields)
		require.NoError(t, err)
		assert.Len(t, items, 5)
	}
	assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(run(shared, `"insecure":false`)), "unknown authority")
	assert.Contains(t, failure(t, appsetstatus.ReasonInvalidGenerator)(run(shared, `"caRef":{"configMapName":"cas","key":"bad"}`)), "no PEM certificate")

	items, err := run(NewClient(installation, Options{RootCAs: certificate}), `"insecure":false`)
	require.NoError(t, err)
	assert.Len(t, items, 5)
}

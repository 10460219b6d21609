package scm

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const lenientField = `"continueOnRepoNotFoundError":true`

func TestAMisspeltRepositoryIsNotOneWithoutPullRequests(t *testing.T) {
	eachProvider(t, pullRequestProviders, func(t *testing.T, provider providerCase) {
		misspelt := provider.generator.withOwn(`"repo":"kart"`)
		if provider.generator == gitlabPulls {
			misspelt = gitlabPulls.withOwn(`"project":"shop/kart"`)
		}
		f := provider.fixture(t)
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, misspelt)), "/kart")
		assert.Empty(t, f.keys(t, misspelt.with(lenientField)))
	})
}

func TestAzureLooksUpARepositoryWithoutPullRequests(t *testing.T) {
	f := newFixture(t, mockAzure(shop()), goodToken, Options{})
	quiet := azurePulls.withOwn(`"repo":"docs"`)
	assert.Empty(t, f.keys(t, quiet))
	for _, name := range []string{"Cart", "off"} {
		message := failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, azurePulls.withOwn(`"repo":"`+name+`"`)))
		assert.Contains(t, message, "no repository has exactly that name")
	}
	for _, fault := range []http.Handler{azureRefusal(http.StatusInternalServerError), answering(http.StatusOK, object{}), refusing(http.StatusNotFound)} {
		f.fail("/repositories", fault)
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.refresh(t, quiet.with(lenientField))), ": repositories: ")
	}
}

func TestAListedRepositoryThatIsThenDeniedIsNotEmpty(t *testing.T) {
	noProject := gitlabNotFound("Project")
	noRepository := bitbucketServerException(http.StatusNotFound, "com.atlassian.bitbucket.repository.NoSuchRepositoryException")
	for _, test := range []struct {
		mock      func(*forge) http.Handler
		generator generator
		request   string
		fault     http.Handler
	}{
		{mockGitLab, gitlabRepos, "/4/repository/branches", noProject},
		{mockGitLab, withPathFilters(gitlabRepos), "/4/repository/branches", noProject},
		{mockGitLab, withPathFilters(gitlabRepos), "/4/repository/tree", noProject},
		{mockGitLab, gitlabRepos, "/4/repository/branches", gitlabNotFound("Repository")},
		{mockGitLab, withPathFilters(gitlabRepos), "/4/repository/branches", gitlabNotFound("Repository")},
		{mockGitLab, withPathFilters(gitlabRepos), "/4/repository/tree", gitlabNotFound("Repository")},
		{mockGitHub, githubRepos, "/ledger/", githubRefusal(http.StatusNotFound)},
		{mockGitea, giteaRepos, "/ledger/branches", plainRefusal(http.StatusNotFound)},
		{mockBitbucket, bitbucketRepos, "/ledger/", bitbucketRefusal(http.StatusNotFound)},
		{mockBitbucket, withPathFilters(bitbucketRepos), "/ledger/src/", answering(http.StatusNotFound, object{"error": object{"message": "Repository shop/ledger not found"}})},
		{mockBitbucketServer, bitbucketServerRepos, "4/branches/default", refusing(http.StatusNotFound)},
		{mockBitbucketServer, bitbucketServerRepos, "4/branches/default", noRepository},
		{mockBitbucketServer, withPathFilters(bitbucketServerRepos), "4/browse/", noRepository},
	} {
		t.Run(test.request, func(t *testing.T) {
			f := newFixture(t, test.mock(shop()), goodToken, Options{})
			f.fail(test.request, test.fault)
			assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, test.generator)), `repository "ledger"`)
		})
	}
}

func TestBitbucketServerSkipsARepositoryWhoseDefaultBranchWasNeverPushed(t *testing.T) {
	f := newFixture(t, mockBitbucketServer(shop()), goodToken, Options{})
	f.fail("4/branches/default", bitbucketServerException(http.StatusNotFound, "com.atlassian.bitbucket.repository.NoDefaultBranchException"))
	assert.Equal(t, []string{"shop/cart@main", "shop/docs@main-old"}, f.keys(t, bitbucketServerRepos))
}

func TestGitHubsPartialResultsAreRefused(t *testing.T) {
	f := newFixture(t, mockGitHub(shop()), goodToken, Options{})
	f.fail("/orgs/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-GitHub-SSO", "partial-results; organizations=1")
		writeJSON(w, http.StatusOK, []object{})
	}))
	assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, githubRepos)), "single sign-on")
}

func TestAnEmptiedTokenDoesNotListOnlyWhatIsPublic(t *testing.T) {
	const bearer = `"bearerToken":{"tokenRef":` + tokenRef + `}`
	f := newFixture(t, answering(http.StatusOK, []object{}), "", Options{})
	for _, g := range []generator{
		githubRepos, gitlabRepos, giteaRepos, bitbucketServerRepos.withOwn(bearer),
		githubPulls.with(lenientField), azurePulls.with(lenientField), bitbucketPulls.withOwn(bearer).with(lenientField),
	} {
		assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, g)), `key "token" of Secret "team/scm" is empty`)
	}
	assert.Empty(t, f.seen())

	assert.Empty(t, f.keys(t, githubRepos.withOwn(`"tokenRef":null`)))
	assert.Empty(t, f.keys(t, githubPulls))
	t.Setenv("GITHUB_TOKEN", goodToken)
	f.client.installation.Namespace = tenant
	assert.Empty(t, f.keys(t, githubRepos))
}

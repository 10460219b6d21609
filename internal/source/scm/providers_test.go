package scm

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const basicAuth = `"basicAuth":{"username":"bot","passwordRef":` + tokenRef + `}`

var (
	githubRepos          = scmProvider(`{"github":{"api":"API","organization":"shop","tokenRef":` + tokenRef + `}}`)
	gitlabRepos          = scmProvider(`{"gitlab":{"api":"API","group":"shop","tokenRef":` + tokenRef + `}}`)
	giteaRepos           = scmProvider(`{"gitea":{"api":"API","owner":"shop","tokenRef":` + tokenRef + `}}`)
	bitbucketServerRepos = scmProvider(`{"bitbucketServer":{"api":"API/rest/","project":"shop",` + basicAuth + `}}`)
	bitbucketRepos       = scmProvider(`{"bitbucket":{"owner":"shop","user":"bot","appPasswordRef":` + tokenRef + `}}`)
	azureRepos           = scmProvider(`{"azureDevOps":{"api":"API","organization":"shop","teamProject":"web","accessTokenRef":` + tokenRef + `}}`)
	codeCommitRepos      = scmProvider(`{"awsCodeCommit":{"region":"eu-west-1"}}`)

	githubPulls          = pulls(`{"github":{"api":"API/api/v3","owner":"shop","repo":"cart","tokenRef":` + tokenRef + `}}`)
	gitlabPulls          = pulls(`{"gitlab":{"api":"API","project":"shop/cart","tokenRef":` + tokenRef + `}}`)
	giteaPulls           = pulls(`{"gitea":{"api":"API/","owner":"shop","repo":"cart","tokenRef":` + tokenRef + `}}`)
	bitbucketServerPulls = pulls(`{"bitbucketServer":{"api":"API","project":"shop","repo":"cart",` + basicAuth + `}}`)
	bitbucketPulls       = pulls(`{"bitbucket":{"api":"API","owner":"shop","repo":"cart",` + basicAuth + `}}`)
	azurePulls           = pulls(`{"azuredevops":{"api":"API/","organization":"shop","project":"web","repo":"cart","tokenRef":` + tokenRef + `}}`)

	inventory = generator{"plugin", `{"configMapRef":{"name":"inventory"}}`}
)

type providerCase struct {
	title     string
	mock      func(*forge) http.Handler
	generator generator
	// params are those of the first item that differ from most providers'.
	params object
}

var repositoryProviders = []providerCase{
	{"GitHub", mockGitHub, githubRepos, object{"labels": "web,cart"}},
	{"GitLab", mockGitLab, gitlabRepos, object{"labels": "web,cart"}},
	{"Gitea", mockGitea, giteaRepos, object{"labels": "web,cart"}},
	{"Bitbucket Server", mockBitbucketServer, bitbucketServerRepos, nil},
	{"Bitbucket Cloud", mockBitbucket, bitbucketRepos, object{"repository_id": "{00000000-0000-0000-0000-000000000001}"}},
	{"Azure DevOps", mockAzure, azureRepos, object{
		"repository_id": "00000000-0000-0000-0000-000000000001", "url": "https://git-codecommit.example.com/shop/cart",
	}},
	{"AWS CodeCommit", mockCodeCommit, codeCommitRepos, object{
		"repository_id": "00000000-0000-0000-0000-000000000001", "sha": "", "short_sha": "", "short_sha_7": "",
	}},
}

var pullRequestProviders = []providerCase{
	{"GitHub", mockGitHub, githubPulls, nil},
	{"GitLab", mockGitLab, gitlabPulls, nil},
	{"Gitea", mockGitea, giteaPulls, nil},
	{"Bitbucket Server", mockBitbucketServer, bitbucketServerPulls, object{"labels": []string{}}},
	{"Bitbucket Cloud", mockBitbucket, bitbucketPulls, object{"labels": []string(nil)}},
	{"Azure DevOps", mockAzure, azurePulls, nil},
}

var allProviders = slices.Concat(repositoryProviders, pullRequestProviders, []providerCase{{"plugin", mockPlugin, inventory, nil}})

func eachProvider(t *testing.T, providers []providerCase, test func(*testing.T, providerCase)) {
	t.Helper()
	for _, provider := range providers {
		t.Run(provider.generator.kind+"/"+provider.title, func(t *testing.T) { test(t, provider) })
	}
}

func (p providerCase) fixture(t *testing.T) *fixture {
	t.Helper()
	return newFixture(t, p.mock(shop()), goodToken, Options{})
}

func (p providerCase) over(usual object) object {
	for name, value := range p.params {
		usual[name] = value
	}
	return usual
}

func withPathFilters(g generator) generator {
	return g.withOwn(`"allBranches":true`).with(`"filters":[{"pathsExist":["deploy/prod/"],"pathsDoNotExist":["skip me.txt"]}]`)
}

func TestRepositoriesAreReadFromEveryPage(t *testing.T) {
	eachProvider(t, repositoryProviders, func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		items, err := f.run(t, provider.generator)
		require.NoError(t, err)
		require.Equal(t, []string{"shop/cart@main", "shop/docs@main-old", "shop/ledger@trunk"}, keysOf(items))
		assert.Equal(t, provider.over(object{
			"organization": "shop", "repository": "cart", "repository_id": int64(1), "url": "ssh://git@git.example.com/shop/cart",
			"branch": "main", "branchNormalized": "main", "labels": "",
			"sha": "356a192b7913b04c54574d18c28d46e6395428a0", "short_sha": "356a192b", "short_sha_7": "356a192",
		}), items[0].Params)

		items, err = f.run(t, provider.generator.withOwn(`"allBranches":true`).with(`"cloneProtocol":"https"`))
		require.NoError(t, err)
		require.Equal(t, []string{
			"shop/cart@main", "shop/cart@release/1", "shop/cart@wip", "shop/docs@main-old", "shop/docs@main-older", "shop/ledger@trunk",
		}, keysOf(items))
		assert.Equal(t, "release-1", items[1].Params["branchNormalized"])
		assert.Equal(t, "https://git-codecommit.example.com/shop/cart", items[1].Params["url"])
	})
}

func TestPathsAreLookedUpOnEachBranch(t *testing.T) {
	eachProvider(t, repositoryProviders, func(t *testing.T, provider providerCase) {
		keys := provider.fixture(t).keys(t, withPathFilters(provider.generator))
		assert.Equal(t, []string{"shop/cart@main", "shop/cart@release/1", "shop/ledger@trunk"}, keys)
	})
}

func TestPullRequestsAreReadFromEveryPage(t *testing.T) {
	eachProvider(t, pullRequestProviders, func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		items, err := f.run(t, provider.generator)
		require.NoError(t, err)
		require.Equal(t, []string{"1", "2", "3", "4", "1000000"}, keysOf(items))
		assert.Equal(t, provider.over(object{
			"number": "1", "title": "Change", "author": "bot", "labels": []string{"preview", "built"},
			"branch": "feature/Größe_ändern", "branch_slug": "feature-grosse-andern",
			"target_branch": "release/1.2", "target_branch_slug": "release-1-2",
			"head_sha": headSHA, "head_short_sha": "356a192b", "head_short_sha_7": "356a192",
		}), items[0].Params)

		if _, lacksLabels := provider.params["labels"]; !lacksLabels {
			assert.Equal(t, []string{"1", "1000000"}, f.keys(t, provider.generator.withOwn(`"labels":["built","preview"]`)))
		}
		f.request.GoTemplate = false
		items, err = f.run(t, provider.generator)
		require.NoError(t, err)
		assert.NotContains(t, items[0].Params, "labels")
	})
}

func TestAnEmptyListingIsNoRows(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		empty := &forge{}
		if provider.generator.kind == "pullRequest" {
			empty.repos = shop().repos
		}
		assert.Empty(t, newFixture(t, provider.mock(empty), goodToken, Options{}).keys(t, provider.generator))
	})
}

func TestAWrongCredentialIsUnauthorized(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := newFixture(t, provider.mock(shop()), "a-wrong-token", Options{})
		assert.NotContains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, provider.generator)), "a-wrong-token")
	})
}

func TestRefusalsHaveAReasonAndAStableMessage(t *testing.T) {
	reasons := map[int]appsetstatus.Reason{
		http.StatusUnauthorized:        appsetstatus.ReasonUnauthorized,
		http.StatusForbidden:           appsetstatus.ReasonUnauthorized,
		http.StatusNotFound:            appsetstatus.ReasonSourceUnavailable,
		http.StatusTooManyRequests:     appsetstatus.ReasonRateLimited,
		http.StatusInternalServerError: appsetstatus.ReasonSourceUnavailable,
	}
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		for status, reason := range reasons {
			var messages []string
			for range 2 {
				f := newFixture(t, serviceRefusals[provider.title](status), goodToken, Options{})
				messages = append(messages, failure(t, reason)(f.run(t, provider.generator)))
				assert.Len(t, f.seen(), 1, "no retry after %d", status)
			}
			assert.Equal(t, messages[0], messages[1])
			assert.Regexp(t, "^"+provider.title+`.*"(shop|eu-west-1|inventory)`, messages[0])
		}
	})
}

func TestNothingIsAskedUntilRetryAfter(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := newFixture(t, refusing(http.StatusTooManyRequests, "Retry-After", "1800"), goodToken, Options{})
		first := failure(t, appsetstatus.ReasonRateLimited)(f.refresh(t, provider.generator))
		assert.Equal(t, first, failure(t, appsetstatus.ReasonRateLimited)(f.refresh(t, provider.generator)))
		assert.Len(t, f.seen(), 1)
	})
}

func TestEachServicesOwnResetTimeIsRead(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := newFixture(t, serviceRefusals[provider.title](http.StatusTooManyRequests), goodToken, Options{})
		first := failure(t, appsetstatus.ReasonRateLimited)(f.refresh(t, provider.generator))
		assert.Equal(t, first, failure(t, appsetstatus.ReasonRateLimited)(f.refresh(t, provider.generator)))
		namesATime := slices.Contains([]string{"GitHub", "GitLab", "Azure DevOps"}, provider.title)
		assert.Equal(t, namesATime, len(f.seen()) == 1, "%d requests", len(f.seen()))
	})
}

var pathLookUp = regexp.MustCompile(`/(contents|browse|src)/`)

// Each request of a listing is spoilt in turn, in each way.
func TestNoFaultCountsAsFewerRows(t *testing.T) {
	const anotherObject = "200 with another object"
	faults := map[string]http.Handler{
		"500":              refusing(http.StatusInternalServerError),
		"404 of a proxy":   replying(http.StatusNotFound, "text/html", "<h1>No backend</h1>"),
		"200 with a page":  replying(http.StatusOK, "text/html", "<h1>Sign in</h1>"),
		"200 with null":    replying(http.StatusOK, "application/json", "null"),
		"200 with nothing": replying(http.StatusOK, "application/json", ""),
		anotherObject:      replying(http.StatusOK, "application/json", `{"error":"down"}`),
		"cut off":          http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	}
	providers := slices.Clone(allProviders)
	for _, provider := range repositoryProviders {
		provider.generator = withPathFilters(provider.generator)
		providers = append(providers, provider)
	}
	eachProvider(t, providers, func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		want := f.keys(t, provider.generator)
		for _, spoilt := range f.seen() {
			for name, fault := range faults {
				// The SDK asks for Azure's routes only once, and any 200 or any object may say that a path exists.
				if strings.HasPrefix(spoilt, "OPTIONS") || strings.HasPrefix(spoilt, "HEAD") && strings.HasPrefix(name, "200") ||
					name == anotherObject && pathLookUp.MatchString(spoilt) {
					continue
				}
				f.failIf(func(request string) bool { return request == spoilt }, fault)
				items, err := f.refresh(t, provider.generator)
				require.Error(t, err, "%s for %s", name, spoilt)
				failure(t, appsetstatus.ReasonSourceUnavailable)(items, err)
			}
		}
		f.failIf(nil, nil)
		assert.Equal(t, want, f.keys(t, provider.generator), "nothing spoilt stays in the cache")
	})
}

func TestOnlyAMissingRepositoryMayCountAsNoPullRequests(t *testing.T) {
	eachProvider(t, pullRequestProviders, func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		lenient := provider.generator.with(lenientField)
		require.Len(t, f.keys(t, lenient), 5)
		requests := f.seen()

		f.failIf(func(request string) bool { return request == requests[len(requests)-1] }, refusing(http.StatusNotFound))
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.refresh(t, lenient)), "page ")
		f.fail("GET", replying(http.StatusNotFound, "text/html", "<h1>No backend</h1>"))
		failure(t, appsetstatus.ReasonSourceUnavailable)(f.refresh(t, lenient))
		f.fail("GET", refusing(http.StatusNotFound))
		assert.Empty(t, f.keys(t, lenient))
	})
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	endless := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for blanks := []byte(strings.Repeat(" ", 4096)); ; {
			if _, err := w.Write(blanks); err != nil {
				return
			}
		}
	})
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := newFixture(t, endless, goodToken, Options{MaxReplyBytes: 1 << 16})
		assert.Contains(t, failure(t, appsetstatus.ReasonLimitExceeded)(f.run(t, provider.generator)), "65536 bytes (--max-http-reply-bytes)")
	})
}

func TestTooManyItemsAreRefused(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := newFixture(t, provider.mock(shop()), goodToken, Options{MaxItems: 3})
		assert.Contains(t, failure(t, appsetstatus.ReasonLimitExceeded)(f.run(t, provider.generator)), "more than 3 items")
	})
}

func TestSetsShareRepliesUntilARefresh(t *testing.T) {
	eachProvider(t, allProviders, func(t *testing.T, provider providerCase) {
		f := provider.fixture(t)
		want := f.keys(t, provider.generator)
		asked := len(f.seen())
		assert.Equal(t, want, f.keys(t, provider.generator))
		assert.Len(t, f.seen(), asked)

		f.fail("", refusing(http.StatusInternalServerError))
		failure(t, appsetstatus.ReasonSourceUnavailable)(f.refresh(t, provider.generator))
	})
}

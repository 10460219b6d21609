package scm

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestRepositoryFilters(t *testing.T) {
	for filters, want := range map[string][]string{
		`[{"repositoryMatch":"edg"}]`:                                       {"shop/ledger@trunk"},
		`[{},{"repositoryMatch":"edg"}]`:                                    {"shop/ledger@trunk"},
		`[{"repositoryMatch":"cart","labelMatch":"^ledger$"}]`:              nil,
		`[{"repositoryMatch":"^cart"},{"labelMatch":"^ledger$"}]`:           {"shop/cart@main", "shop/cart@release/1", "shop/cart@wip", "shop/ledger@trunk"},
		`[{"repositoryMatch":"^docs"},{"branchMatch":"^main"}]`:             {"shop/docs@main-old", "shop/docs@main-older"},
		`[{"branchMatch":"^main","labelMatch":"cart"},{"branchMatch":"k"}]`: {"shop/cart@main", "shop/ledger@trunk"},
		`[{"pathsExist":["README.md"]},{"branchMatch":"wip"}]`:              {"shop/cart@wip", "shop/docs@main-old"},
	} {
		t.Run(filters, func(t *testing.T) {
			f := newFixture(t, mockGitHub(shop()), goodToken, Options{})
			assert.Equal(t, want, f.keys(t, githubRepos.withOwn(`"allBranches":true`).with(`"filters":`+filters)))
		})
	}
}

func TestFilteredRepositoriesAreNotAskedForBranches(t *testing.T) {
	f := newFixture(t, mockGitHub(shop()), goodToken, Options{})
	f.fail("/docs/", refusing(http.StatusInternalServerError))
	assert.Equal(t, []string{"shop/cart@main"}, f.keys(t, githubRepos.with(`"filters":[{"repositoryMatch":"cart","branchMatch":"main"}]`)))
}

func TestPullRequestFilters(t *testing.T) {
	for filters, want := range map[string][]string{
		`[{"branchMatch":"^t"}]`:                              {"2", "3"},
		`[{"branchMatch":"^t","targetBranchMatch":"^main$"}]`: nil,
		`[{"branchMatch":"^t","titleMatch":"Fix"}]`:           nil,
		`[{"branchMatch":"two"},{"branchMatch":"ive","titleMatch":"han","targetBranchMatch":"^release"}]`: {"2", "1000000"},
	} {
		t.Run(filters, func(t *testing.T) {
			assert.Equal(t, want, newFixture(t, mockGitHub(shop()), goodToken, Options{}).keys(t, githubPulls.with(`"filters":`+filters)))
		})
	}
}

func TestAMistakeInTheGeneratorIsNamedBeforeAnyRequest(t *testing.T) {
	for want, g := range map[string]generator{
		"scmProvider needs one of":             scmProvider(`{}`),
		"pullRequest needs one of":             pulls(`{"filters":[]}`),
		"scmProvider: not an object":           scmProvider(`[]`),
		"labels cannot be of type string":      githubPulls.withOwn(`"labels":"preview"`),
		"repo is required":                     githubPulls.withOwn(`"repo":""`),
		"api is required":                      giteaRepos.withOwn(`"api":""`),
		"configMapRef.name is required":        {"plugin", `{}`},
		"not an http or https URL":             githubPulls.withOwn(`"api":"git.example.com"`),
		`filters[1].titleMatch: "(" is not a`:  githubPulls.with(`"filters":[{},{"titleMatch":"("}]`),
		`filters[0].labelMatch: "[" is not a`:  githubRepos.with(`"filters":[{"labelMatch":"["}]`),
		`cloneProtocol "https-fips" is not`:    githubRepos.with(`"cloneProtocol":"https-fips"`),
		"must name an AWS region":              codeCommitRepos.withOwn(`"region":"example.invalid/"`),
		`ConfigMap "team/none" does not exist`: gitlabPulls.withOwn(`"caRef":{"configMapName":"none","key":"ca"}`),
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, refusing(http.StatusInternalServerError), goodToken, Options{})
			assert.Contains(t, failure(t, appsetstatus.ReasonInvalidGenerator)(f.run(t, g)), want)
			assert.Empty(t, f.seen())
		})
	}
}

func TestArchivedRepositoriesCanBeExcluded(t *testing.T) {
	eachProvider(t, []providerCase{{"GitHub", mockGitHub, githubRepos, nil}, {"Gitea", mockGitea, giteaRepos, nil}}, func(t *testing.T, provider providerCase) {
		keys := provider.fixture(t).keys(t, provider.generator.withOwn(`"excludeArchivedRepos":true`))
		assert.Equal(t, []string{"shop/cart@main", "shop/ledger@trunk"}, keys)
	})
}

func TestGitLabIsAskedToFilter(t *testing.T) {
	for query, g := range map[string]generator{
		"include_subgroups=false&per_page=100&topic=&with_shared=true": gitlabRepos,
		"archived=true&include_subgroups=true&per_page=100&topic=web&with_shared=false": gitlabRepos.withOwn(
			`"includeArchivedRepos":true,"includeSubgroups":true,"includeSharedProjects":false,"topic":"web"`),
		"per_page=100":                           gitlabPulls,
		"labels=a%2Cb&per_page=100&state=merged": gitlabPulls.withOwn(`"labels":["a","b"],"pullRequestState":"merged"`),
	} {
		f := newFixture(t, mockGitLab(shop()), goodToken, Options{})
		f.keys(t, g)
		_, got, _ := strings.Cut(f.seen()[0], "?")
		assert.Equal(t, query, got)
	}
}

func TestOldGitLabListsAMissingDirectoryAsEmpty(t *testing.T) {
	f := newFixture(t, mockGitLab(shop()), goodToken, Options{})
	f.fail("/tree?", replying(http.StatusOK, "application/json", "[]"))
	assert.Empty(t, f.keys(t, gitlabRepos.with(`"filters":[{"pathsExist":["deploy"]}]`)))
}

func TestGiteaMustHaveTheDefaultBranchOfARepositoryThatIsNotEmpty(t *testing.T) {
	f := newFixture(t, mockGitea(shop()), goodToken, Options{})
	f.fail("/branches/trunk", refusing(http.StatusNotFound))
	assert.Equal(t, `Gitea at 127.0.0.1: repositories of "shop": repository "ledger": branch "trunk": HTTP 404 Not Found`,
		failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, giteaRepos)))
}

func TestAzureRepliesThatMislead(t *testing.T) {
	lenient := azurePulls.with(lenientField)
	for name, test := range map[string]struct {
		request   string
		fault     http.Handler
		generator generator
		reason    appsetstatus.Reason
	}{
		"sign-in page":         {"", replying(http.StatusNonAuthoritativeInfo, "text/html", "Sign in"), azureRepos, appsetstatus.ReasonUnauthorized},
		"no routes":            {"OPTIONS", replying(http.StatusOK, "application/json", `{}`), azureRepos, appsetstatus.ReasonSourceUnavailable},
		"route without an id":  {"OPTIONS", replying(http.StatusOK, "application/json", `{"value":[{}]}`), azureRepos, appsetstatus.ReasonSourceUnavailable},
		"missing organization": {"OPTIONS", refusing(http.StatusNotFound), lenient, appsetstatus.ReasonSourceUnavailable},
		"404 that is not about the path": {
			"/items", replying(http.StatusNotFound, "application/json", `{"typeKey":"GitRepositoryNotFoundException"}`),
			withPathFilters(azureRepos), appsetstatus.ReasonSourceUnavailable,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, mockAzure(shop()), goodToken, Options{})
			f.fail(test.request, test.fault)
			failure(t, test.reason)(f.run(t, test.generator))
			f.failIf(nil, nil)
			assert.NotEmpty(t, f.keys(t, test.generator))
		})
	}
}

func TestCodeCommitFindsRepositoriesByTags(t *testing.T) {
	f := newFixture(t, mockCodeCommit(shop()), goodToken, Options{})
	tagged := codeCommitRepos.withOwn(`"tagFilters":[{"key":"team","value":"web"},{"key":"ready"},{"key":"team","value":"books"}]`)
	items, err := f.run(t, tagged.with(`"cloneProtocol":"https-fips"`))
	require.NoError(t, err)
	require.Equal(t, []string{"shop/cart@main", "shop/ledger@trunk"}, keysOf(items))
	assert.Equal(t, "https://git-codecommit-fips.example.com/shop/cart", items[0].Params["url"])
}

func TestCodeCommitRefusesAWrongSecretKey(t *testing.T) {
	f := newFixture(t, mockCodeCommit(shop()), goodToken, Options{})
	t.Setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-key")
	assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, codeCommitRepos)), "InvalidSignatureException")
}

func TestCodeCommitAssumesARole(t *testing.T) {
	f := newFixture(t, mockCodeCommit(shop()), awsController.id, Options{})
	withRole := func(role string) generator { return codeCommitRepos.withOwn(`"role":"` + role + `"`) }
	assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, withRole(awsRole+"-2"))), "assuming the role: HTTP 403 AccessDenied")
	assert.Len(t, f.keys(t, withRole(awsRole)), 3)
	// What the role read is not served to a set without it.
	failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, codeCommitRepos))
}

func TestCodeCommitErrorCodes(t *testing.T) {
	for code, reason := range map[string]appsetstatus.Reason{
		"ThrottlingException":                appsetstatus.ReasonRateLimited,
		"AccessDeniedException":              appsetstatus.ReasonUnauthorized,
		"EncryptionKeyUnavailableException":  appsetstatus.ReasonSourceUnavailable,
		"RepositoryDoesNotExistException":    appsetstatus.ReasonSourceUnavailable,
		"EncryptionKeyAccessDeniedException": appsetstatus.ReasonUnauthorized,
	} {
		f := newFixture(t, mockCodeCommit(shop()), goodToken, Options{})
		f.fail("GetFolder", awsRefusing(http.StatusBadRequest, code))
		failure(t, reason)(f.run(t, withPathFilters(codeCommitRepos)))
	}
}

func TestRequestsAreObserved(t *testing.T) {
	var mutex sync.Mutex
	observed := map[string]int{}
	registry := prometheus.NewRegistry()
	limited := http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "41")
		mockGitHub(shop()).ServeHTTP(w, request)
	})
	f := newFixture(t, limited, goodToken, Options{GitHubMetrics: registry, Observe: func(provider string, err error) {
		mutex.Lock()
		defer mutex.Unlock()
		observed[provider+" "+string(appsetstatus.FailedWith(orOK(err), "").Reason)]++
	}})
	f.keys(t, githubPulls)
	f.keys(t, githubPulls)
	failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, giteaPulls))
	assert.Equal(t, map[string]int{"github OK": 3, "gitea Unauthorized": 1}, observed)

	families, err := registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		require.Len(t, family.GetMetric(), 1)
		metric, name := family.GetMetric()[0], []string{family.GetName()}
		for _, label := range metric.GetLabel() {
			name = append(name, label.GetName()+"="+label.GetValue())
		}
		values[strings.Join(name, " ")] = slices.Max([]float64{
			metric.GetCounter().GetValue(), metric.GetGauge().GetValue(), float64(metric.GetHistogram().GetSampleCount()),
		})
	}
	const labels = " appset_name=shop appset_namespace=team endpoint=/api/v3/repos/shop/cart/pulls "
	assert.Equal(t, map[string]float64{
		"argocd_github_api_requests_total" + labels + "method=GET status=200": 3,
		"argocd_github_api_request_duration_seconds" + labels + "method=GET":  3,
		"argocd_github_api_rate_limit_remaining" + labels + "resource=core":   41,
	}, values)
}

func orOK(err error) error {
	if err == nil {
		return appsetstatus.Errorf("OK", "no failure")
	}
	return err
}

package scm

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// editing changes every object in the replies of a mock.
func editing(mock http.Handler, edit func(object)) http.Handler {
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case object:
			edit(value)
			for _, child := range value {
				walk(child)
			}
		case []any:
			for _, child := range value {
				walk(child)
			}
		}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recorded := httptest.NewRecorder()
		mock.ServeHTTP(recorded, r)
		var body any
		_ = json.Unmarshal(recorded.Body.Bytes(), &body)
		walk(body)
		maps.Copy(w.Header(), recorded.Header())
		w.WriteHeader(recorded.Code)
		_ = json.NewEncoder(w).Encode(body)
	})
}

func without(mock http.Handler, fields ...string) http.Handler {
	return editing(mock, func(value object) {
		for _, field := range fields {
			delete(value, field)
		}
	})
}

func TestAListingWithoutDefaultBranchesIsNotEmpty(t *testing.T) {
	eachProvider(t, repositoryProviders, func(t *testing.T, provider providerCase) {
		mock := without(provider.mock(shop()), "default_branch", "mainbranch", "defaultBranch", "displayId")
		message := failure(t, appsetstatus.ReasonSourceUnavailable)(newFixture(t, mock, goodToken, Options{}).run(t, provider.generator))
		assert.Regexp(t, `repository "cart": .*default`, message)
	})
}

func TestAGitLabTokenThatMayNotReadTheCode(t *testing.T) {
	for name, test := range map[string]struct {
		fields  object
		refused bool
	}{
		"a guest":                  {object{"empty_repo": false, "repository_access_level": "enabled"}, true},
		"a guest of an old GitLab": {nil, true},
		"an empty repository":      {object{"empty_repo": true}, false},
		"a project without code":   {object{"repository_access_level": "disabled"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, editing(mockGitLab(shop()), func(value object) {
				if value["path"] == "ledger" {
					delete(value, "default_branch")
					maps.Copy(value, test.fields)
				}
			}), goodToken, Options{})
			f.fail("/4/repository", gitlabRefusal(http.StatusForbidden))
			if test.refused {
				assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, gitlabRepos)), `repository "ledger"`)
			} else {
				assert.Equal(t, []string{"shop/cart@main", "shop/docs@main-old"}, f.keys(t, gitlabRepos))
			}
		})
	}
}

func TestABare404MeansNoBranchOnlyIfTheListingSaysNothingOfCommits(t *testing.T) {
	for name, test := range map[string]struct {
		mock      func(*forge) http.Handler
		generator generator
		request   string
		fields    object
	}{
		// The size lags behind pushes, and an empty repository lists its branches without a 404.
		"GitHub": {mockGitHub, githubRepos, "/ledger/", object{"size": 0}},
		"GitLab": {mockGitLab, gitlabRepos, "/4/repository", object{"empty_repo": false, "repository_access_level": "enabled"}},
	} {
		t.Run(name, func(t *testing.T) {
			terse := without(test.mock(shop()), slices.Collect(maps.Keys(test.fields))...)
			f := newFixture(t, terse, goodToken, Options{})
			f.fail(test.request, refusing(http.StatusNotFound))
			assert.Equal(t, []string{"shop/cart@main", "shop/docs@main-old"}, f.keys(t, test.generator))

			f = newFixture(t, editing(terse, func(value object) {
				if value["default_branch"] != nil {
					maps.Copy(value, test.fields)
				}
			}), goodToken, Options{})
			f.fail(test.request, refusing(http.StatusNotFound))
			assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, test.generator)), `repository "ledger"`)
		})
	}
}

func TestAFilterOnAnAbsentFieldFails(t *testing.T) {
	for _, test := range []struct {
		mock      func(*forge) http.Handler
		generator generator
		field     string
	}{
		{mockGitHub, githubRepos.with(`"filters":[{"labelMatch":"web"}]`), "topics"},
		{mockGitLab, gitlabRepos.with(`"filters":[{"labelMatch":"web","branchMatch":"."}]`), "topics"},
		{mockGitHub, githubPulls.withOwn(`"labels":["preview"]`), "labels"},
		{mockGitea, giteaPulls.withOwn(`"labels":["preview"]`), "labels"},
		{mockGitHub, githubPulls.with(`"filters":[{"branchMatch":"t"}]`), "head"},
		{mockGitLab, gitlabPulls.with(`"filters":[{"targetBranchMatch":"release"}]`), "target_branch"},
		{mockAzure, azurePulls.with(`"filters":[{"titleMatch":"Change"}]`), "title"},
	} {
		t.Run(test.field, func(t *testing.T) {
			assert.NotEmpty(t, newFixture(t, test.mock(shop()), goodToken, Options{}).keys(t, test.generator))
			f := newFixture(t, without(test.mock(shop()), test.field), goodToken, Options{})
			assert.Regexp(t, "has no|lacks", failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, test.generator)))
		})
	}
}

func TestAnOldGitLabHasItsLabelsInTagList(t *testing.T) {
	f := newFixture(t, editing(mockGitLab(shop()), func(value object) {
		value["tag_list"] = value["topics"]
		delete(value, "topics")
	}), goodToken, Options{})
	assert.Equal(t, []string{"shop/docs@main-old"}, f.keys(t, gitlabRepos.with(`"filters":[{"labelMatch":"^docs$"}]`)))
}

func TestAzureSkipsAPullRequestThatHasNoCommitYet(t *testing.T) {
	f := newFixture(t, editing(mockAzure(shop()), func(value object) {
		if value["sourceRefName"] == "refs/heads/two" {
			delete(value, "lastMergeSourceCommit")
		}
	}), goodToken, Options{})
	assert.Equal(t, []string{"1", "3", "4", "1000000"}, f.keys(t, azurePulls))
}

func TestGiteasOrganizationIsSpeltAsInTheGenerator(t *testing.T) {
	mock := mockGitea(shop())
	f := newFixture(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = strings.ToLower(r.URL.Path)
		mock.ServeHTTP(w, r)
	}), goodToken, Options{})
	items, err := f.run(t, giteaRepos.withOwn(`"owner":"Shop"`))
	require.NoError(t, err)
	assert.Equal(t, "Shop", items[0].Params["organization"])
}

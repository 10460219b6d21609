package scm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/dnsname"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const maxSlugLength = 50

// errNoSuchRepository is for a provider whose listing of pull requests does not fail for a missing repository.
var errNoSuchRepository = sourceerr.Unavailable("no repository has exactly that name, or it is disabled or hidden from the token")

// pullRequestSource is one provider's part of a pullRequest generator.
type pullRequestSource interface {
	target() target
	// list returns the pull requests that have the wanted labels.
	list(ctx context.Context, c *call) ([]pullRequest, error)
}

type pullRequest struct {
	number                    int64
	title, author             string
	branch, targetBranch, sha string
	labels                    []string
	// hasLabelsField is false where the reply had no list of labels, not even an empty one.
	hasLabelsField bool
	// repository is set by a provider that lists several at once.
	repository string
	// headRepository is OWNER/NAME of the fork or repository that has the branch, on GitHub.
	headRepository string
	draft          bool
	// These are zero where the provider does not say.
	createdAt, updatedAt time.Time
}

func (p pullRequest) key() string {
	if p.number == 0 {
		return ""
	}
	return strconv.FormatInt(p.number, 10)
}

type pullRequestSpec struct {
	GitHub                      *githubPullRequests          `json:"github"`
	GitLab                      *gitlabPullRequests          `json:"gitlab"`
	Gitea                       *giteaPullRequests           `json:"gitea"`
	BitbucketServer             *bitbucketServerPullRequests `json:"bitbucketServer"`
	Bitbucket                   *bitbucketPullRequests       `json:"bitbucket"`
	AzureDevOps                 *azurePullRequests           `json:"azuredevops"`
	Filters                     []pullRequestFilterSpec      `json:"filters"`
	ContinueOnRepoNotFoundError bool                         `json:"continueOnRepoNotFoundError"`
}

func (s *pullRequestSpec) source() pullRequestSource {
	switch {
	case s.GitHub != nil:
		return s.GitHub
	case s.GitLab != nil:
		return s.GitLab
	case s.Gitea != nil:
		return s.Gitea
	case s.BitbucketServer != nil:
		return s.BitbucketServer
	case s.Bitbucket != nil:
		return s.Bitbucket
	case s.AzureDevOps != nil:
		return s.AzureDevOps
	default:
		return nil
	}
}

// PullRequests returns an item for each pull request that passes the filters.
func (c *Client) PullRequests(ctx context.Context, request Request, pullRequest json.RawMessage) ([]Item, error) {
	var spec pullRequestSpec
	if err := decodeGenerator("pullRequest", pullRequest, &spec); err != nil {
		return nil, err
	}
	source := spec.source()
	if source == nil {
		return nil, sourceerr.Invalid("pullRequest needs one of github, gitlab, gitea, bitbucketServer, bitbucket and azuredevops")
	}
	if request.ExpireAfter > 0 && source.target().provider == azureProvider {
		return nil, sourceerr.Invalid("%s cannot work on Azure DevOps, whose listing does not say when a pull request changed", appsetstatus.AnnotationExpireAfter)
	}
	return c.run(ctx, request, source.target(), func(ctx context.Context, c *call) ([]Item, error) {
		filters, err := compilePullRequestFilters(spec.Filters, c.matcher)
		if err != nil {
			return nil, err
		}
		c.anonymityHidesRows = spec.ContinueOnRepoNotFoundError
		pulls, err := source.list(ctx, c)
		notFound := fetch.IsAbsent(err) || errors.Is(err, errNoSuchRepository)
		if err != nil && (!spec.ContinueOnRepoNotFoundError || !notFound) {
			return nil, err
		}
		// The listing may come from the cache, and says nothing of the time since.
		c.request.ReadAfter = c.lastSession().AskedAt()
		cutoff := c.request.ReadAfter.Add(-request.ExpireAfter)
		var items []Item
		for _, pull := range pulls {
			accepted := filters.accept(pull)
			if !accepted && !filters.canJudge(pull) {
				return nil, sourceerr.Unavailable("pull request %d lacks the title or a branch, which a filter needs", pull.number)
			}
			if !accepted || request.SkipDrafts && pull.draft {
				continue
			}
			item := pull.item(request.GoTemplate)
			if request.ExpireAfter > 0 {
				if item.Expired, err = c.expired(ctx, source, pull, cutoff); err != nil {
					return nil, err
				}
			}
			items = append(items, item)
		}
		return items, nil
	})
}

func (p pullRequest) item(goTemplate bool) Item {
	params := map[string]any{
		"number":             p.key(),
		"title":              p.title,
		"author":             p.author,
		"branch":             p.branch,
		"branch_slug":        branchSlug(p.branch),
		"target_branch":      p.targetBranch,
		"target_branch_slug": branchSlug(p.targetBranch),
		"head_sha":           p.sha,
		"head_short_sha":     shorten(p.sha, 8),
		"head_short_sha_7":   shorten(p.sha, 7),
	}
	if goTemplate {
		params["labels"] = p.labels
	}
	return Item{Key: p.key(), Params: params}
}

func branchSlug(name string) string {
	return dnsname.Slugify(name, maxSlugLength, true)
}

func pullRequestsOf(path ...string) string {
	return fmt.Sprintf("pull requests of %q", strings.Join(path, "/"))
}

func withLabels(pulls []pullRequest, wanted []string) ([]pullRequest, error) {
	if len(wanted) > 0 && lackField(pulls, func(pull pullRequest) bool { return pull.hasLabelsField }) {
		return nil, sourceerr.Unavailable("the listing has no labels, by which the pull requests are to be picked")
	}
	return slices.DeleteFunc(pulls, func(pull pullRequest) bool {
		return slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(pull.labels, label) })
	}), nil
}

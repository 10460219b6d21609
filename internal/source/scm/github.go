package scm

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v88/github"

	"github.com/appsetstatus/appsetstatus/internal/source/githubapp"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const githubPublicAPI = "https://api.github.com/"

var githubProvider = provider{"github", "GitHub"}

type githubAccess struct {
	API           string     `json:"api"`
	TokenRef      *secretRef `json:"tokenRef"`
	AppSecretName string     `json:"appSecretName"`
}

func (a githubAccess) client(ctx context.Context, c *call, owner string) (*github.Client, error) {
	api, token, err := a.login(ctx, c, owner)
	if err != nil {
		return nil, err
	}
	session, err := c.open(api, fetch.Source{Credential: authorization("Bearer", token)})
	if err != nil {
		return nil, err
	}
	return github.NewClient(github.WithHTTPClient(session.Client()), github.WithEnterpriseURLs(api, api), github.WithDisableRateLimitCheck())
}

func (a githubAccess) login(ctx context.Context, c *call, owner string) (api, token string, err error) {
	if a.AppSecretName == "" {
		api = cmp.Or(a.API, githubPublicAPI)
		token, err = c.token(ctx, a.TokenRef, c.environmentToken(TokenUse{Variable: "GITHUB_TOKEN", API: api}))
		return api, token, err
	}
	secret, err := c.secret(ctx, c.installation.Namespace, a.AppSecretName)
	if err != nil {
		return "", "", err
	}
	name := fmt.Sprintf("Secret %q", c.installation.Namespace+"/"+a.AppSecretName)
	if err := c.admitTenant(ctx, secret); err != nil {
		return "", "", during(name, err)
	}
	app, err := githubapp.FromSecret(secret.Data)
	if err != nil {
		return "", "", during(name, err)
	}
	app.BaseURL = tokenAPI(a.API, app.BaseURL)
	// The token cache decides when a new token is due, so no earlier reply will do.
	session, err := c.open(cmp.Or(app.BaseURL, githubPublicAPI), fetch.Source{Identity: fmt.Sprintf("%#v", app), ReadAfter: time.Now()})
	if err != nil {
		return "", "", err
	}
	token, err = c.appTokens.Token(ctx, session.WithRefusals(), app, owner)
	return cmp.Or(a.API, app.BaseURL, githubPublicAPI), token, err
}

// tokenAPI returns where an App logs in: at the generator's API, if it names one. On that same server the Secret's
// address is the better one, because a generator may leave out /api/v3.
func tokenAPI(ofGenerator, ofSecret string) string {
	named, errNamed := url.Parse(ofGenerator)
	stored, errStored := url.Parse(ofSecret)
	sameServer := errNamed == nil && errStored == nil && strings.EqualFold(named.Host, stored.Host)
	if ofGenerator == "" || sameServer {
		return cmp.Or(ofSecret, ofGenerator)
	}
	return ofGenerator
}

func collectGitHub[From any, To listed](c *call, one func(*From) To, read func(github.ListOptions) ([]*From, *github.Response, error)) ([]To, error) {
	return collect(c, func(cursor string) (page[To], error) {
		found, response, err := read(github.ListOptions{Page: pageNumber(cursor), PerPage: pageSize})
		if err != nil {
			return page[To]{}, err
		}
		return numberedPage(convert(found, one), response.Header)
	})
}

type githubRepositories struct {
	githubAccess
	branchScope
	Organization         string `json:"organization"`
	ExcludeArchivedRepos bool   `json:"excludeArchivedRepos"`
}

func (s *githubRepositories) target() target {
	return target{githubProvider, repositoriesOf(s.Organization), s.API, map[string]string{"organization": s.Organization}}
}

func (s *githubRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	client, err := s.client(ctx, c, s.Organization)
	return githubHost{c, s, client}, err
}

type githubHost struct {
	call   *call
	spec   *githubRepositories
	client *github.Client
}

func (h githubHost) repositories(ctx context.Context) ([]repository, error) {
	return collectGitHub(h.call, h.repository, func(page github.ListOptions) ([]*github.Repository, *github.Response, error) {
		options := &github.RepositoryListByOrgOptions{ListOptions: page}
		found, response, err := h.client.Repositories.ListByOrg(ctx, url.PathEscape(h.spec.Organization), options)
		if err == nil && strings.HasPrefix(response.Header.Get("X-GitHub-SSO"), "partial-results") {
			err = sourceerr.Unauthorized("the listing is partial: the token is not authorized for SAML single sign-on")
		}
		return found, response, err
	})
}

func (h githubHost) defaultBranch(ctx context.Context, repo repository) ([]branch, error) {
	found, _, err := h.client.Repositories.GetBranch(ctx, repo.organization, repo.name, repo.defaultBranch, 0)
	if err != nil {
		return nil, err
	}
	return []branch{githubBranch(found)}, nil
}

func (h githubHost) branches(ctx context.Context, repo repository) ([]branch, error) {
	return collectGitHub(h.call, githubBranch, func(page github.ListOptions) ([]*github.Branch, *github.Response, error) {
		return h.client.Repositories.ListBranches(ctx, repo.organization, repo.name, &github.BranchListOptions{ListOptions: page})
	})
}

func (h githubHost) hasPath(ctx context.Context, repo repository, head branch, path string) (bool, error) {
	options := &github.RepositoryContentGetOptions{Ref: head.name}
	file, directory, _, err := h.client.Repositories.GetContents(ctx, repo.organization, repo.name, path, options)
	return pathFound(file != nil || directory != nil, err)
}

func (h githubHost) repository(repo *github.Repository) repository {
	return repository{
		id:            repo.GetID(),
		organization:  repo.GetOwner().GetLogin(),
		name:          repo.GetName(),
		sshURL:        repo.GetSSHURL(),
		httpsURL:      repo.GetCloneURL(),
		labels:        repo.Topics,
		defaultBranch: repo.GetDefaultBranch(),
		excluded:      h.spec.ExcludeArchivedRepos && repo.GetArchived(),
		mayBeEmpty:    repo.GetDefaultBranch() != "" && repo.Size == nil,
	}
}

func githubBranch(head *github.Branch) branch {
	return branch{head.GetName(), head.GetCommit().GetSHA()}
}

type githubPullRequests struct {
	githubAccess
	Owner  string   `json:"owner"`
	Repo   string   `json:"repo"`
	Labels []string `json:"labels"`
}

func (s *githubPullRequests) target() target {
	return target{githubProvider, pullRequestsOf(s.Owner, s.Repo), s.API, map[string]string{"owner": s.Owner, "repo": s.Repo}}
}

func (s *githubPullRequests) list(ctx context.Context, c *call) ([]pullRequest, error) {
	client, err := s.client(ctx, c, s.Owner)
	if err != nil {
		return nil, err
	}
	pulls, err := collectGitHub(c, githubPullRequest, func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return client.PullRequests.List(ctx, url.PathEscape(s.Owner), url.PathEscape(s.Repo), &github.PullRequestListOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	return withLabels(pulls, s.Labels)
}

func githubPullRequest(pull *github.PullRequest) pullRequest {
	var labels []string
	for _, label := range pull.Labels {
		labels = append(labels, label.GetName())
	}
	return pullRequest{
		number:         int64(pull.GetNumber()),
		title:          pull.GetTitle(),
		author:         pull.GetUser().GetLogin(),
		branch:         pull.GetHead().GetRef(),
		targetBranch:   pull.GetBase().GetRef(),
		sha:            pull.GetHead().GetSHA(),
		labels:         labels,
		hasLabelsField: pull.Labels != nil,
		headRepository: pull.GetHead().GetRepo().GetFullName(),
		draft:          pull.GetDraft(),
		createdAt:      pull.GetCreatedAt().Time,
		updatedAt:      pull.GetUpdatedAt().Time,
	}
}

package scm

import (
	"context"
	"net/http"
	"strconv"

	"code.gitea.io/sdk/gitea"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

// giteaPageSize is the most that Gitea allows by default. A server may allow fewer, so a short page proves nothing.
const giteaPageSize = 50

var giteaProvider = provider{"gitea", "Gitea"}

type giteaAccess struct {
	API      string     `json:"api"`
	TokenRef *secretRef `json:"tokenRef"`
	Insecure bool       `json:"insecure"`
}

func (a giteaAccess) client(ctx context.Context, c *call) (*gitea.Client, error) {
	token, err := c.token(ctx, a.TokenRef, c.environmentToken(TokenUse{Variable: "GITEA_TOKEN", API: a.API, OwnTrust: a.Insecure}))
	if err != nil {
		return nil, err
	}
	session, err := c.open(a.API, fetch.Source{Credential: authorization("token", token), Route: fetch.Route{Insecure: a.Insecure}})
	if err != nil {
		return nil, err
	}
	return gitea.NewClient(a.API, gitea.SetHTTPClient(session.Client()), gitea.SetContext(ctx), gitea.SetGiteaVersion(""))
}

// collectGitea follows the link to the next page or, for the lists that have none, the total count.
func collectGitea[From any, To listed](c *call, one func(*From) To, read func(gitea.ListOptions) ([]*From, *gitea.Response, error)) ([]To, error) {
	count := 0
	return collect(c, func(cursor string) (page[To], error) {
		number := max(pageNumber(cursor), 1)
		found, response, err := read(gitea.ListOptions{Page: number, PageSize: giteaPageSize})
		if err != nil {
			return page[To]{}, err
		}
		total, err := strconv.Atoi(response.Header.Get("X-Total-Count"))
		if found == nil && err == nil && total <= count {
			found = []*From{} // Gitea writes some empty lists as null.
		}
		count += len(found)
		if response.Header.Get("Link") == "" && len(found) > 0 && count < total {
			return page[To]{convert(found, one), strconv.Itoa(number + 1)}, nil
		}
		return numberedPage(convert(found, one), response.Header)
	})
}

type giteaRepositories struct {
	giteaAccess
	branchScope
	Owner                string `json:"owner"`
	ExcludeArchivedRepos bool   `json:"excludeArchivedRepos"`
}

func (s *giteaRepositories) target() target {
	return target{giteaProvider, repositoriesOf(s.Owner), s.API, map[string]string{"api": s.API, "owner": s.Owner}}
}

func (s *giteaRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	client, err := s.client(ctx, c)
	return giteaHost{c, s, client}, err
}

// giteaHost has its context in its client.
type giteaHost struct {
	call   *call
	spec   *giteaRepositories
	client *gitea.Client
}

func (h giteaHost) repositories(ctx context.Context) ([]repository, error) {
	repos, err := collectGitea(h.call, h.repository, func(options gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
		return h.client.ListOrgRepos(h.spec.Owner, gitea.ListOrgReposOptions{ListOptions: options})
	})
	if err != nil {
		return nil, err
	}
	return flatMap(ctx, withoutExcluded(repos), h.withLabels)
}

type giteaLabel struct {
	id   int64
	name string
}

// key has the id because two labels may have one name.
func (l giteaLabel) key() string { return strconv.FormatInt(l.id, 10) + "/" + l.name }

func (h giteaHost) withLabels(_ context.Context, repo repository) ([]repository, error) {
	one := func(label *gitea.Label) giteaLabel { return giteaLabel{label.ID, label.Name} }
	labels, err := collectGitea(h.call, one, func(options gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return h.client.ListRepoLabels(repo.organization, repo.name, gitea.ListLabelsOptions{ListOptions: options})
	})
	if err != nil {
		return nil, duringRepository(repo.name, during("labels", err))
	}
	for _, label := range labels {
		repo.labels = append(repo.labels, label.name)
	}
	return []repository{repo}, nil
}

func (h giteaHost) defaultBranch(_ context.Context, repo repository) ([]branch, error) {
	found, _, err := h.client.GetRepoBranch(repo.organization, repo.name, repo.defaultBranch)
	if fetch.IsAbsent(err) && !repo.empty {
		return nil, cause(err) // As in Argo CD, this is a failure and no absence.
	}
	return convert([]*gitea.Branch{found}, giteaBranch), err
}

func (h giteaHost) branches(_ context.Context, repo repository) ([]branch, error) {
	return collectGitea(h.call, giteaBranch, func(options gitea.ListOptions) ([]*gitea.Branch, *gitea.Response, error) {
		return h.client.ListRepoBranches(repo.organization, repo.name, gitea.ListRepoBranchesOptions{ListOptions: options})
	})
}

func (h giteaHost) hasPath(_ context.Context, repo repository, head branch, path string) (bool, error) {
	file, response, err := h.client.GetContents(repo.organization, repo.name, head.name, path)
	if err == nil || response == nil || response.StatusCode != http.StatusOK {
		return pathFound(file != nil, err)
	}
	// The SDK reads a directory by another method, which gets the same reply from the cache.
	entries, _, err := h.client.ListContents(repo.organization, repo.name, head.name, path)
	return pathFound(entries != nil, err)
}

func (h giteaHost) repository(repo *gitea.Repository) repository {
	return repository{
		id:            repo.ID,
		organization:  h.spec.Owner,
		name:          repo.Name,
		sshURL:        repo.SSHURL,
		httpsURL:      repo.HTMLURL,
		defaultBranch: repo.DefaultBranch,
		excluded:      h.spec.ExcludeArchivedRepos && repo.Archived,
		empty:         repo.Empty,
	}
}

func giteaBranch(head *gitea.Branch) branch { return branch{head.Name, orZero(head.Commit).ID} }

type giteaPullRequests struct {
	giteaAccess
	Owner  string   `json:"owner"`
	Repo   string   `json:"repo"`
	Labels []string `json:"labels"`
}

func (s *giteaPullRequests) target() target {
	return target{giteaProvider, pullRequestsOf(s.Owner, s.Repo), s.API, map[string]string{"api": s.API, "owner": s.Owner, "repo": s.Repo}}
}

func (s *giteaPullRequests) list(ctx context.Context, c *call) ([]pullRequest, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return nil, err
	}
	pulls, err := collectGitea(c, giteaPullRequest, func(options gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
		return client.ListRepoPullRequests(s.Owner, s.Repo, gitea.ListPullRequestsOptions{ListOptions: options, State: gitea.StateOpen})
	})
	if err != nil {
		return nil, err
	}
	return withLabels(pulls, s.Labels)
}

func giteaPullRequest(pull *gitea.PullRequest) pullRequest {
	var labels []string
	for _, label := range pull.Labels {
		labels = append(labels, orZero(label).Name)
	}
	return pullRequest{
		number:         pull.Index,
		title:          pull.Title,
		author:         orZero(pull.Poster).UserName,
		branch:         orZero(pull.Head).Ref,
		targetBranch:   orZero(pull.Base).Ref,
		sha:            orZero(pull.Head).Sha,
		labels:         labels,
		hasLabelsField: pull.Labels != nil,
		draft:          pull.Draft,
		createdAt:      orZero(pull.Created),
		updatedAt:      orZero(pull.Updated),
	}
}

package scm

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	gitlab "gitlab.com/gitlab-org/api/client-go"
	"k8s.io/utils/ptr"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

const gitlabPublicAPI = "https://gitlab.com/"

var gitlabProvider = provider{"gitlab", "GitLab"}

type gitlabAccess struct {
	tlsSettings
	API      string     `json:"api"`
	TokenRef *secretRef `json:"tokenRef"`
}

func (a gitlabAccess) client(ctx context.Context, c *call) (*gitlab.Client, error) {
	api := cmp.Or(a.API, gitlabPublicAPI)
	token, err := c.token(ctx, a.TokenRef, c.environmentToken(TokenUse{Variable: "GITLAB_TOKEN", API: api, OwnTrust: a.Insecure || a.CARef != nil}))
	if err != nil {
		return nil, err
	}
	route, err := a.route(ctx, c)
	if err != nil {
		return nil, err
	}
	session, err := c.open(api, fetch.Source{Credential: http.Header{"Private-Token": {token}}, Route: route})
	if err != nil {
		return nil, err
	}
	return gitlab.NewClient("", gitlab.WithBaseURL(api), gitlab.WithHTTPClient(session.Client()), gitlab.WithoutRetries(),
		gitlab.WithCustomLimiter(unlimited{}), gitlab.WithRequestOptions(gitlab.WithContext(ctx)))
}

// unlimited keeps the SDK from pacing itself by the headers of a reply that may come from the cache.
type unlimited struct{}

func (unlimited) Wait(context.Context) error { return nil }

func collectGitLab[From any, To listed](c *call, one func(*From) To, read func(gitlab.ListOptions) ([]*From, *gitlab.Response, error)) ([]To, error) {
	return collect(c, func(cursor string) (page[To], error) {
		found, response, err := read(gitlab.ListOptions{Page: pageNumber(cursor), PerPage: pageSize})
		if err != nil {
			return page[To]{}, err
		}
		return numberedPage(convert(found, one), response.Header)
	})
}

type gitlabRepositories struct {
	gitlabAccess
	branchScope
	Group                 string `json:"group"`
	Topic                 string `json:"topic"`
	IncludeSubgroups      bool   `json:"includeSubgroups"`
	IncludeSharedProjects *bool  `json:"includeSharedProjects"`
	IncludeArchivedRepos  bool   `json:"includeArchivedRepos"`
}

func (s *gitlabRepositories) target() target {
	return target{gitlabProvider, repositoriesOf(s.Group), s.API, map[string]string{"group": s.Group}}
}

func (s *gitlabRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	client, err := s.client(ctx, c)
	return gitlabHost{c, s, client}, err
}

// gitlabHost has its context in its client.
type gitlabHost struct {
	call   *call
	spec   *gitlabRepositories
	client *gitlab.Client
}

func (h gitlabHost) repositories(context.Context) ([]repository, error) {
	options := &gitlab.ListGroupProjectsOptions{
		IncludeSubGroups: &h.spec.IncludeSubgroups,
		WithShared:       new(ptr.Deref(h.spec.IncludeSharedProjects, true)),
		Topic:            &h.spec.Topic,
	}
	if h.spec.IncludeArchivedRepos {
		options.Archived = new(true)
	}
	return collectGitLab(h.call, gitlabRepository, func(page gitlab.ListOptions) ([]*gitlab.Project, *gitlab.Response, error) {
		options.ListOptions = page
		return h.client.Groups.ListGroupProjects(h.spec.Group, options)
	})
}

func (h gitlabHost) defaultBranch(_ context.Context, repo repository) ([]branch, error) {
	found, _, err := h.client.Branches.GetBranch(repo.slug, repo.defaultBranch)
	if err != nil {
		return nil, err
	}
	return convert([]*gitlab.Branch{found}, gitlabBranch), nil
}

// branches takes a 404 for none only in a project that GitLab lists as empty.
func (h gitlabHost) branches(_ context.Context, repo repository) ([]branch, error) {
	heads, err := collectGitLab(h.call, gitlabBranch, func(page gitlab.ListOptions) ([]*gitlab.Branch, *gitlab.Response, error) {
		return h.client.Branches.ListBranches(repo.slug, &gitlab.ListBranchesOptions{ListOptions: page})
	})
	if repo.empty && fetch.IsAbsent(err) {
		return nil, nil
	}
	return heads, err
}

func (h gitlabHost) hasPath(_ context.Context, repo repository, head branch, path string) (bool, error) {
	if path != "" {
		_, _, err := h.client.RepositoryFiles.GetFileMetaData(repo.slug, path, &gitlab.GetFileMetaDataOptions{Ref: &head.name})
		if !fetch.IsAbsent(err) {
			return err == nil, err
		}
	}
	// Before 17.7, GitLab lists a missing directory as empty.
	entries, _, err := h.client.Repositories.ListTree(repo.slug, &gitlab.ListTreeOptions{Path: &path, Ref: &head.name})
	found, err := pathFound(entries != nil, err)
	return found && len(entries) > 0, err
}

func gitlabRepository(project *gitlab.Project) repository {
	labels := project.Topics
	if older := project.TagList; len(labels) == 0 && older != nil { //nolint:staticcheck // GitLab before 14.5 has no topics.
		labels = older
	}
	// The SDK cannot tell an absent empty_repo from false, but a listing that has this field has that one too.
	tellsEmptiness := project.RepositoryAccessLevel != ""
	return repository{
		id:            int64(project.ID),
		organization:  orZero(project.Namespace).FullPath,
		name:          project.Path,
		slug:          strconv.Itoa(project.ID),
		sshURL:        project.SSHURLToRepo,
		httpsURL:      project.HTTPURLToRepo,
		labels:        labels,
		defaultBranch: project.DefaultBranch,
		empty:         project.EmptyRepo,
		mayBeEmpty:    project.DefaultBranch != "" && !tellsEmptiness,
		excluded:      project.RepositoryAccessLevel == gitlab.DisabledAccessControl,
	}
}

func gitlabBranch(head *gitlab.Branch) branch { return branch{head.Name, orZero(head.Commit).ID} }

type gitlabPullRequests struct {
	gitlabAccess
	Project          string   `json:"project"`
	Labels           []string `json:"labels"`
	PullRequestState string   `json:"pullRequestState"`
}

func (s *gitlabPullRequests) target() target {
	return target{gitlabProvider, pullRequestsOf(s.Project), s.API, map[string]string{"project": s.Project}}
}

func (s *gitlabPullRequests) list(ctx context.Context, c *call) ([]pullRequest, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return nil, err
	}
	options := &gitlab.ListProjectMergeRequestsOptions{State: optional(s.PullRequestState)}
	if len(s.Labels) > 0 {
		options.Labels = new(gitlab.LabelOptions(s.Labels))
	}
	return collectGitLab(c, gitlabPullRequest, func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		options.ListOptions = page
		return client.MergeRequests.ListProjectMergeRequests(s.Project, options)
	})
}

func gitlabPullRequest(merge *gitlab.BasicMergeRequest) pullRequest {
	return pullRequest{
		number:       int64(merge.IID),
		title:        merge.Title,
		author:       orZero(merge.Author).Username,
		branch:       merge.SourceBranch,
		targetBranch: merge.TargetBranch,
		sha:          merge.SHA,
		labels:       merge.Labels,
		draft:        merge.Draft,
		createdAt:    orZero(merge.CreatedAt),
		updatedAt:    orZero(merge.UpdatedAt),
	}
}

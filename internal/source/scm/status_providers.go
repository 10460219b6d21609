package scm

import (
	"context"
	"net/url"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/google/go-github/v88/github"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

func (s *githubPullRequests) ID() string {
	return repositoryID(githubProvider, s.API, s.Owner, s.Repo)
}

func (s *githubPullRequests) Name() string { return s.Repo }

func (a githubAccess) hasCredential() bool { return a.TokenRef != nil || a.AppSecretName != "" }

// pacing keeps under GitHub's 80 writes a minute and 500 an hour, and a second apart as it asks. Pending statuses get
// half of the hour's, so that results do not wait behind them.
func (s *githubPullRequests) pacing(state CommitState) fetch.Pacing {
	hourly := 480
	if state == CommitPending {
		hourly /= 2
	}
	pacing := fetch.Pacing{Limits: []fetch.Limit{{Writes: 1, Per: time.Second}, {Writes: hourly, Per: time.Hour}}}
	if s.AppSecretName != "" {
		pacing.Account = repositoryID(githubProvider, s.AppSecretName, s.Owner)
	}
	return pacing
}

func (s *githubPullRequests) describe(ctx context.Context, c *call) (RepositoryInfo, error) {
	client, err := s.client(ctx, c, s.Owner)
	if err != nil {
		return RepositoryInfo{}, err
	}
	repo, _, err := client.Repositories.Get(ctx, url.PathEscape(s.Owner), url.PathEscape(s.Repo))
	return RepositoryInfo{Private: repo.GetPrivate(), DefaultBranch: repo.GetDefaultBranch()}, err
}

func (s *githubPullRequests) isAncestor(ctx context.Context, c *call, earlier, later string) (bool, error) {
	client, err := s.client(ctx, c, s.Owner)
	if err != nil {
		return false, err
	}
	compared, _, err := client.Repositories.CompareCommits(ctx, url.PathEscape(s.Owner), url.PathEscape(s.Repo), later, earlier, nil)
	return compared.GetStatus() == "behind", err
}

func (s *githubPullRequests) setStatus(ctx context.Context, c *call, status CommitStatus) error {
	client, err := s.client(ctx, c, s.Owner)
	if err != nil {
		return err
	}
	_, _, err = client.Repositories.CreateStatus(ctx, url.PathEscape(s.Owner), url.PathEscape(s.Repo), url.PathEscape(status.SHA), github.RepoStatus{
		State: new(string(status.State)), Context: &status.Name, Description: &status.Description, TargetURL: optional(status.Link),
	})
	return err
}

func (s *giteaPullRequests) ID() string {
	return repositoryID(giteaProvider, s.API, s.Owner, s.Repo)
}

func (s *giteaPullRequests) Name() string { return s.Repo }

func (a giteaAccess) hasCredential() bool { return a.TokenRef != nil }

// pacing only spares a small server, since Gitea has no limits.
func (giteaAccess) pacing(CommitState) fetch.Pacing {
	return fetch.Pacing{Limits: []fetch.Limit{{Writes: 10, Per: time.Second}}}
}

func (s *giteaPullRequests) describe(ctx context.Context, c *call) (RepositoryInfo, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return RepositoryInfo{}, err
	}
	repo, _, err := client.GetRepo(s.Owner, s.Repo)
	return RepositoryInfo{Private: orZero(repo).Private || orZero(repo).Internal, DefaultBranch: orZero(repo).DefaultBranch}, err
}

func (s *giteaPullRequests) isAncestor(ctx context.Context, c *call, earlier, later string) (bool, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return false, err
	}
	compared, _, err := client.CompareCommits(s.Owner, s.Repo, later, earlier)
	return err == nil && compared.Commits != nil && len(compared.Commits) == 0, err
}

func (s *giteaPullRequests) setStatus(ctx context.Context, c *call, status CommitStatus) error {
	client, err := s.client(ctx, c)
	if err != nil {
		return err
	}
	_, _, err = client.CreateStatus(s.Owner, s.Repo, status.SHA, gitea.CreateStatusOption{
		State: gitea.StatusState(status.State), Context: status.Name, Description: status.Description, TargetURL: status.Link,
	})
	return err
}

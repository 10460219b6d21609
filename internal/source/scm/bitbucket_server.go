package scm

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

var bitbucketServerProvider = provider{"bitbucketServer", "Bitbucket Server"}

type bitbucketServerAccess struct {
	basicOrBearer
	tlsSettings
	API     string `json:"api"`
	Project string `json:"project"`
}

// repositoriesAPI returns the API under the project's repositories.
func (a bitbucketServerAccess) repositoriesAPI(ctx context.Context, c *call) (restAPI, error) {
	credential, err := a.credential(ctx, c)
	if err != nil {
		return restAPI{}, err
	}
	route, err := a.route(ctx, c)
	if err != nil {
		return restAPI{}, err
	}
	session, err := c.open(a.API, fetch.Source{Credential: credential, Route: route})
	if err != nil {
		return restAPI{}, err
	}
	root := strings.TrimSuffix(strings.TrimRight(a.API, "/"), "/rest")
	return restAPI{session.Client(), root + "/rest/api/1.0/projects/" + url.PathEscape(a.Project) + "/repos"}, nil
}

type bitbucketServerPage[T any] struct {
	Values        []*T `json:"values"`
	IsLastPage    bool `json:"isLastPage"`
	NextPageStart *int `json:"nextPageStart"`
}

func collectBitbucketServer[From any, To listed](ctx context.Context, c *call, api restAPI, one func(*From) To, segments ...string) ([]To, error) {
	return collect(c, func(cursor string) (page[To], error) {
		query := url.Values{"limit": {strconv.Itoa(pageSize)}}
		if cursor != "" {
			query.Set("start", cursor)
		}
		reply, err := get[bitbucketServerPage[From]](ctx, api, api.address(query, segments...))
		switch {
		case err != nil:
			return page[To]{}, err
		case reply != nil && reply.IsLastPage:
			return page[To]{items: convert(reply.Values, one)}, nil
		case reply != nil && reply.NextPageStart != nil:
			return page[To]{convert(reply.Values, one), strconv.Itoa(*reply.NextPageStart)}, nil
		default:
			return page[To]{}, errMalformed
		}
	})
}

// bitbucketLinks has the clone URLs of a repository, in both Bitbuckets.
type bitbucketLinks struct {
	Clone []struct {
		Name string `json:"name"`
		Href string `json:"href"`
	} `json:"clone"`
}

func (l bitbucketLinks) cloneURL(names ...string) string {
	for _, link := range l.Clone {
		if slices.Contains(names, link.Name) {
			return link.Href
		}
	}
	return ""
}

type bitbucketServerRepository struct {
	ID      int64  `json:"id"`
	Name    string `json:"name"`
	Slug    string `json:"slug"`
	Project struct {
		Key string `json:"key"`
	} `json:"project"`
	Links bitbucketLinks `json:"links"`
}

func (r *bitbucketServerRepository) repository() repository {
	// Look-ups ignore case, so the slug is needed only for a name with other differences, such as spaces.
	slug := r.Name
	if r.Slug != "" && !strings.EqualFold(r.Slug, r.Name) {
		slug = r.Slug
	}
	return repository{
		id:           r.ID,
		organization: r.Project.Key,
		name:         r.Name,
		slug:         slug,
		sshURL:       r.Links.cloneURL("ssh"),
		httpsURL:     r.Links.cloneURL("http", "https"),
	}
}

type bitbucketServerRef struct {
	DisplayID    string `json:"displayId"`
	LatestCommit string `json:"latestCommit"`
}

func (r *bitbucketServerRef) branch() branch { return branch{r.DisplayID, r.LatestCommit} }

type bitbucketServerRepositories struct {
	bitbucketServerAccess
	branchScope
}

func (s *bitbucketServerRepositories) target() target {
	return target{bitbucketServerProvider, repositoriesOf(s.Project), s.API, map[string]string{"api": s.API, "project": s.Project}}
}

func (s *bitbucketServerRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	api, err := s.repositoriesAPI(ctx, c)
	return bitbucketServerHost{c, api}, err
}

type bitbucketServerHost struct {
	call *call
	api  restAPI
}

func (h bitbucketServerHost) repositories(ctx context.Context) ([]repository, error) {
	repos, err := collectBitbucketServer(ctx, h.call, h.api, (*bitbucketServerRepository).repository)
	if err != nil {
		return nil, err
	}
	return flatMap(ctx, repos, h.withDefaultBranch)
}

// withDefaultBranch drops a repository that has none, as Argo CD does even for allBranches.
func (h bitbucketServerHost) withDefaultBranch(ctx context.Context, repo repository) ([]repository, error) {
	head, err := get[bitbucketServerRef](ctx, h.api, h.api.address(nil, repo.slug, "branches", "default"))
	if head != nil && head.DisplayID == "" {
		err = errMalformed
	}
	if err != nil && !refusedWith(err, missingDefaultBranch) {
		return nil, duringRepository(repo.name, during("default branch", err))
	}
	if head == nil {
		return nil, nil
	}
	repo.defaultBranch, repo.defaultSHA = head.DisplayID, head.LatestCommit
	return []repository{repo}, nil
}

func (bitbucketServerHost) defaultBranch(_ context.Context, repo repository) ([]branch, error) {
	return []branch{{repo.defaultBranch, repo.defaultSHA}}, nil
}

func (h bitbucketServerHost) branches(ctx context.Context, repo repository) ([]branch, error) {
	return collectBitbucketServer(ctx, h.call, h.api, (*bitbucketServerRef).branch, repo.slug, "branches")
}

func (h bitbucketServerHost) hasPath(ctx context.Context, repo repository, head branch, path string) (bool, error) {
	query := url.Values{"at": {head.name}, "limit": {strconv.Itoa(pageSize)}, "type": {"true"}}
	segments := append([]string{repo.slug, "browse"}, strings.Split(path, "/")...)
	entry, err := get[struct{}](ctx, h.api, h.api.address(query, segments...))
	return pathFound(entry != nil, err)
}

type bitbucketServerPullRequest struct {
	ID            int64              `json:"id"`
	Title         string             `json:"title"`
	FromRef       bitbucketServerRef `json:"fromRef"`
	ToRef         bitbucketServerRef `json:"toRef"`
	Draft         bool               `json:"draft"`
	UpdatedMillis int64              `json:"updatedDate"`
	Author        struct {
		User struct {
			Name string `json:"name"`
		} `json:"user"`
	} `json:"author"`
}

func (p *bitbucketServerPullRequest) pullRequest() pullRequest {
	var updatedAt time.Time
	if p.UpdatedMillis > 0 {
		updatedAt = time.UnixMilli(p.UpdatedMillis)
	}
	return pullRequest{
		number:       p.ID,
		title:        p.Title,
		author:       p.Author.User.Name,
		branch:       p.FromRef.DisplayID,
		targetBranch: p.ToRef.DisplayID,
		sha:          p.FromRef.LatestCommit,
		draft:        p.Draft,
		updatedAt:    updatedAt,
		labels:       []string{},
	}
}

type bitbucketServerPullRequests struct {
	bitbucketServerAccess
	Repo string `json:"repo"`
}

func (s *bitbucketServerPullRequests) target() target {
	required := map[string]string{"api": s.API, "project": s.Project, "repo": s.Repo}
	return target{bitbucketServerProvider, pullRequestsOf(s.Project, s.Repo), s.API, required}
}

func (s *bitbucketServerPullRequests) list(ctx context.Context, c *call) ([]pullRequest, error) {
	api, err := s.repositoriesAPI(ctx, c)
	if err != nil {
		return nil, err
	}
	return collectBitbucketServer(ctx, c, api, (*bitbucketServerPullRequest).pullRequest, s.Repo, "pull-requests")
}

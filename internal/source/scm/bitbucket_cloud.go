package scm

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

// bitbucketPullRequestPageSize is the most that Bitbucket allows for pull requests.
const bitbucketPullRequestPageSize = 50

var bitbucketProvider = provider{"bitbucket", "Bitbucket Cloud"}

// bitbucketWorkspace returns the API under a workspace's repositories.
func (c *call) bitbucketWorkspace(api, owner string, credential http.Header) (restAPI, error) {
	session, err := c.open(api, fetch.Source{Credential: credential})
	if err != nil {
		return restAPI{}, err
	}
	return restAPI{session.Client(), strings.TrimRight(api, "/") + "/repositories/" + url.PathEscape(owner)}, nil
}

type bitbucketPage[T any] struct {
	Values []*T `json:"values"`
	// Next is an opaque URL. The session refuses it if it is on another host.
	Next string `json:"next"`
}

func collectBitbucket[From any, To listed](ctx context.Context, c *call, api restAPI, one func(*From) To, first string) ([]To, error) {
	return collect(c, func(cursor string) (page[To], error) {
		reply, err := get[bitbucketPage[From]](ctx, api, cmp.Or(cursor, first))
		return page[To]{convert(orZero(reply).Values, one), orZero(reply).Next}, err
	})
}

type bitbucketRepository struct {
	UUID       string         `json:"uuid"`
	Slug       string         `json:"slug"`
	MainBranch bitbucketName  `json:"mainbranch"`
	Links      bitbucketLinks `json:"links"`
}

type bitbucketName struct {
	Name string `json:"name"`
}

type bitbucketCommit struct {
	Hash string `json:"hash"`
}

type bitbucketBranch struct {
	Name   string          `json:"name"`
	Target bitbucketCommit `json:"target"`
}

func (b *bitbucketBranch) branch() branch { return branch{b.Name, b.Target.Hash} }

type bitbucketRepositories struct {
	branchScope
	Owner          string     `json:"owner"`
	User           string     `json:"user"`
	AppPasswordRef *secretRef `json:"appPasswordRef"`
}

func (s *bitbucketRepositories) target() target {
	return target{bitbucketProvider, repositoriesOf(s.Owner), "", map[string]string{"owner": s.Owner}}
}

func (s *bitbucketRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	password, err := c.secretValue(ctx, s.AppPasswordRef)
	if err != nil {
		return nil, err
	}
	api, err := c.bitbucketWorkspace(c.bitbucketAPI, s.Owner, basicAuthorization(s.User, password))
	return bitbucketHost{c, s.Owner, api}, err
}

type bitbucketHost struct {
	call  *call
	owner string
	api   restAPI
}

func (h bitbucketHost) repositories(ctx context.Context) ([]repository, error) {
	first := h.api.address(url.Values{"role": {"member"}, "pagelen": {strconv.Itoa(pageSize)}})
	return collectBitbucket(ctx, h.call, h.api, h.repository, first)
}

func (h bitbucketHost) repository(repo *bitbucketRepository) repository {
	return repository{
		id:            repo.UUID,
		organization:  h.owner,
		name:          repo.Slug,
		sshURL:        repo.Links.cloneURL("ssh"),
		httpsURL:      repo.Links.cloneURL("https"),
		defaultBranch: repo.MainBranch.Name,
	}
}

func (h bitbucketHost) defaultBranch(ctx context.Context, repo repository) ([]branch, error) {
	segments := append([]string{repo.name, "refs", "branches"}, strings.Split(repo.defaultBranch, "/")...)
	found, err := get[bitbucketBranch](ctx, h.api, h.api.address(nil, segments...))
	if err != nil {
		return nil, err
	}
	return convert([]*bitbucketBranch{found}, (*bitbucketBranch).branch), nil
}

func (h bitbucketHost) branches(ctx context.Context, repo repository) ([]branch, error) {
	first := h.api.address(url.Values{"pagelen": {strconv.Itoa(pageSize)}}, repo.name, "refs", "branches")
	return collectBitbucket(ctx, h.call, h.api, (*bitbucketBranch).branch, first)
}

// hasPath asks by commit, because this endpoint cannot tell a slash in a branch's name from one in the path.
func (h bitbucketHost) hasPath(ctx context.Context, repo repository, head branch, path string) (bool, error) {
	segments := append([]string{repo.name, "src", head.sha}, strings.Split(path, "/")...)
	entry, err := get[struct{}](ctx, h.api, h.api.address(url.Values{"format": {"meta"}}, segments...))
	return pathFound(entry != nil, err)
}

type bitbucketPullRequest struct {
	ID     int64  `json:"id"`
	Title  string `json:"title"`
	Author struct {
		Nickname string `json:"nickname"`
	} `json:"author"`
	Source      bitbucketEndpoint `json:"source"`
	Destination bitbucketEndpoint `json:"destination"`
	Draft       bool              `json:"draft"`
	UpdatedOn   time.Time         `json:"updated_on"`
}

type bitbucketEndpoint struct {
	Branch bitbucketName   `json:"branch"`
	Commit bitbucketCommit `json:"commit"`
}

func (p *bitbucketPullRequest) pullRequest() pullRequest {
	return pullRequest{
		number:       p.ID,
		title:        p.Title,
		author:       p.Author.Nickname,
		branch:       p.Source.Branch.Name,
		targetBranch: p.Destination.Branch.Name,
		sha:          p.Source.Commit.Hash,
		draft:        p.Draft,
		updatedAt:    p.UpdatedOn,
	}
}

type bitbucketPullRequests struct {
	basicOrBearer
	API   string `json:"api"`
	Owner string `json:"owner"`
	Repo  string `json:"repo"`
}

func (s *bitbucketPullRequests) target() target {
	return target{bitbucketProvider, pullRequestsOf(s.Owner, s.Repo), s.API, map[string]string{"owner": s.Owner, "repo": s.Repo}}
}

func (s *bitbucketPullRequests) list(ctx context.Context, c *call) ([]pullRequest, error) {
	credential, err := s.credential(ctx, c)
	if err != nil {
		return nil, err
	}
	api, err := c.bitbucketWorkspace(cmp.Or(s.API, c.bitbucketAPI), s.Owner, credential)
	if err != nil {
		return nil, err
	}
	// The trailing slash is not documented, but it is the path that Argo CD asks for.
	first := api.address(url.Values{"pagelen": {strconv.Itoa(bitbucketPullRequestPageSize)}}, s.Repo, "pullrequests", "")
	return collectBitbucket(ctx, c, api, (*bitbucketPullRequest).pullRequest, first)
}

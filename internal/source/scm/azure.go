package scm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/microsoft/azure-devops-go-api/azuredevops/v7"
	azuregit "github.com/microsoft/azure-devops-go-api/azuredevops/v7/git"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const branchPrefix = "refs/heads/"

var azureProvider = provider{"azureDevOps", "Azure DevOps"}

type azureAccess struct {
	API          string `json:"api"`
	Organization string `json:"organization"`
}

// client is built by hand because the SDK's own constructor would make requests outside the session.
func (a azureAccess) client(c *call, token string) (*azuregit.ClientImpl, error) {
	api := cmp.Or(a.API, "https://dev.azure.com")
	session, err := c.open(api, fetch.Source{Credential: basicAuthorization("", token)})
	if err != nil {
		return nil, err
	}
	client := azuredevops.NewClientWithOptions(&azuredevops.Connection{SuppressFedAuthRedirect: true},
		strings.TrimRight(api, "/")+"/"+url.PathEscape(a.Organization),
		azuredevops.WithHTTPClient(&http.Client{Transport: azureTransport{session}}))
	return &azuregit.ClientImpl{Client: *client}, nil
}

// azureTransport keeps from the SDK the replies that it would mishandle.
type azureTransport struct{ next http.RoundTripper }

func (t azureTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil && request.Method == http.MethodOptions {
		return nil, during("organization", err)
	}
	if err != nil {
		return nil, err
	}
	// The SDK would copy this header into a global variable, without a lock.
	response.Header.Del("X-TFS-Session")
	if response.StatusCode == http.StatusNonAuthoritativeInfo {
		return nil, sourceerr.Unauthorized("the reply is a sign-in page")
	}
	if request.Method == http.MethodOptions {
		if err := checkAzureLocations(response); err != nil {
			return nil, err
		}
	}
	return response, nil
}

// checkAzureLocations guards the table of routes, which the SDK keeps for good and reads without checking for nil.
func checkAzureLocations(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	var table struct {
		Value []azuredevops.ApiResourceLocation `json:"value"`
	}
	incomplete := func(route azuredevops.ApiResourceLocation) bool {
		return route.Id == nil || strings.EqualFold(orZero(route.Area), "git") && (route.ResourceVersion == nil ||
			slices.Contains([]*string{route.ResourceName, route.RouteTemplate, route.MinVersion, route.MaxVersion, route.ReleasedVersion}, nil))
	}
	if json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &table) != nil || len(table.Value) == 0 || slices.ContainsFunc(table.Value, incomplete) {
		return errMalformed
	}
	return nil
}

type azureRepositories struct {
	azureAccess
	branchScope
	TeamProject    string     `json:"teamProject"`
	AccessTokenRef *secretRef `json:"accessTokenRef"`
}

func (s *azureRepositories) target() target {
	required := map[string]string{"organization": s.Organization, "teamProject": s.TeamProject}
	return target{azureProvider, repositoriesOf(s.Organization + "/" + s.TeamProject), s.API, required}
}

func (s *azureRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	token, err := c.secretValue(ctx, s.AccessTokenRef)
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, sourceerr.Unauthorized("accessTokenRef must refer to a token")
	}
	client, err := s.client(c, token)
	return azureHost{c, s, client}, err
}

type azureHost struct {
	call   *call
	spec   *azureRepositories
	client *azuregit.ClientImpl
}

// repositories come in one page. Those that are disabled have no branches to ask for.
func (h azureHost) repositories(ctx context.Context) ([]repository, error) {
	return collect(h.call, func(string) (page[repository], error) {
		found, err := h.client.GetRepositories(ctx, azuregit.GetRepositoriesArgs{Project: &h.spec.TeamProject})
		return page[repository]{items: convert(pointers(orZero(found)), h.repository)}, err
	})
}

func (h azureHost) repository(repo *azuregit.GitRepository) repository {
	if repo.Id == nil {
		return repository{}
	}
	return repository{
		id:            repo.Id.String(),
		organization:  h.spec.Organization,
		name:          orZero(repo.Name),
		slug:          repo.Id.String(),
		httpsURL:      orZero(repo.RemoteUrl),
		defaultBranch: strings.TrimPrefix(orZero(repo.DefaultBranch), branchPrefix),
		excluded:      orZero(repo.IsDisabled),
	}
}

func (h azureHost) defaultBranch(ctx context.Context, repo repository) ([]branch, error) {
	heads, err := h.branchesStartingWith(ctx, repo, repo.defaultBranch)
	return slices.DeleteFunc(heads, func(head branch) bool { return head.name != repo.defaultBranch }), err
}

func (h azureHost) branches(ctx context.Context, repo repository) ([]branch, error) {
	return h.branchesStartingWith(ctx, repo, "")
}

func (h azureHost) branchesStartingWith(ctx context.Context, repo repository, prefix string) ([]branch, error) {
	args := azuregit.GetRefsArgs{Project: &h.spec.TeamProject, RepositoryId: &repo.slug, Filter: new("heads/" + prefix), Top: new(pageSize)}
	return collect(h.call, func(cursor string) (page[branch], error) {
		args.ContinuationToken = optional(cursor)
		found, err := h.client.GetRefs(ctx, args)
		return page[branch]{convert(pointers(orZero(found).Value), azureBranch), orZero(found).ContinuationToken}, err
	})
}

func azureBranch(ref *azuregit.GitRef) branch {
	return branch{strings.TrimPrefix(orZero(ref.Name), branchPrefix), orZero(ref.ObjectId)}
}

func (h azureHost) hasPath(ctx context.Context, repo repository, head branch, path string) (bool, error) {
	item, err := h.client.GetItem(ctx, azuregit.GetItemArgs{
		Project: &h.spec.TeamProject, RepositoryId: &repo.slug, Path: new("/" + path),
		VersionDescriptor: &azuregit.GitVersionDescriptor{Version: &head.name, VersionType: &azuregit.GitVersionTypeValues.Branch},
	})
	// A repository that the token may no longer read is a 404 too.
	if err != nil && !refusedWith(err, missingItem) {
		return false, err
	}
	return pathFound(orZero(item).Path != nil, err)
}

type azurePullRequests struct {
	azureAccess
	Project  string     `json:"project"`
	Repo     string     `json:"repo"`
	TokenRef *secretRef `json:"tokenRef"`
	Labels   []string   `json:"labels"`
}

func (s *azurePullRequests) target() target {
	required := map[string]string{"organization": s.Organization, "project": s.Project, "repo": s.Repo}
	return target{azureProvider, pullRequestsOf(s.Organization, s.Project, s.Repo), s.API, required}
}

// list reads the whole project, as Argo CD does, so the sets for its repositories share one listing.
func (s *azurePullRequests) list(ctx context.Context, c *call) ([]pullRequest, error) {
	token, err := c.token(ctx, s.TokenRef, "")
	if err != nil {
		return nil, err
	}
	client, err := s.client(c, token)
	if err != nil {
		return nil, err
	}
	pulls, err := collect(c, func(cursor string) (page[pullRequest], error) {
		skip := pageNumber(cursor)
		found, err := client.GetPullRequestsByProject(ctx, azuregit.GetPullRequestsByProjectArgs{
			Project: &s.Project, Skip: &skip, Top: new(pageSize),
			SearchCriteria: &azuregit.GitPullRequestSearchCriteria{Status: &azuregit.PullRequestStatusValues.Active},
		})
		current := page[pullRequest]{items: convert(pointers(orZero(found)), azurePullRequest)}
		// Nothing but an empty page marks the end.
		if len(current.items) > 0 {
			current.next = strconv.Itoa(skip + len(current.items))
		}
		return current, err
	})
	if err != nil {
		return nil, err
	}
	pulls = slices.DeleteFunc(pulls, func(pull pullRequest) bool { return pull.repository != s.Repo })
	if len(pulls) == 0 {
		return nil, s.checkRepository(ctx, client)
	}
	// A new pull request has no commit until Azure DevOps has first tried to merge it.
	return withLabels(slices.DeleteFunc(pulls, func(pull pullRequest) bool { return pull.sha == "" }), s.Labels)
}

// checkRepository tells a repository without pull requests from one that is misspelt, renamed or out of sight.
func (s *azurePullRequests) checkRepository(ctx context.Context, client *azuregit.ClientImpl) error {
	found, err := client.GetRepositories(ctx, azuregit.GetRepositoriesArgs{Project: &s.Project})
	switch {
	case err != nil || orZero(found) == nil:
		return during("repositories", cmp.Or(err, errMalformed))
	case slices.ContainsFunc(*found, func(repo azuregit.GitRepository) bool { return orZero(repo.Name) == s.Repo && !orZero(repo.IsDisabled) }):
		return nil
	default:
		return errNoSuchRepository
	}
}

func azurePullRequest(pull *azuregit.GitPullRequest) pullRequest {
	repository := orZero(orZero(pull.Repository).Name)
	if repository == "" {
		return pullRequest{}
	}
	labels := []string{}
	for _, label := range orZero(pull.Labels) {
		labels = append(labels, orZero(label.Name))
	}
	author, _, _ := strings.Cut(orZero(orZero(pull.CreatedBy).UniqueName), "@")
	return pullRequest{
		number:         int64(orZero(pull.PullRequestId)),
		title:          orZero(pull.Title),
		author:         author,
		branch:         strings.TrimPrefix(orZero(pull.SourceRefName), branchPrefix),
		targetBranch:   strings.TrimPrefix(orZero(pull.TargetRefName), branchPrefix),
		sha:            orZero(orZero(pull.LastMergeSourceCommit).CommitId),
		labels:         labels,
		hasLabelsField: true, // Azure DevOps leaves out an empty list.
		repository:     repository,
		draft:          orZero(pull.IsDraft),
	}
}

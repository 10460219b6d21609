package scm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// The limits of the strictest provider, in characters.
const (
	MaxStatusDescription = 140
	maxStatusField       = 255
)

// CommitState is spelt as GitHub and Gitea do.
type CommitState string

// The states.
const (
	CommitPending CommitState = "pending"
	CommitSuccess CommitState = "success"
	CommitFailure CommitState = "failure"
)

// CommitStatus replaces the earlier one of the same name on its commit.
type CommitStatus struct {
	SHA                     string
	State                   CommitState
	Name, Description, Link string
	// PrivateDescription and PrivateLink, where set, take the place of the others in a repository that is not public.
	PrivateDescription, PrivateLink string
	// IfAncestorOf, unless empty, drops the status unless that commit descends from this one.
	IfAncestorOf string
}

// RepositoryInfo is zero where the provider does not say.
type RepositoryInfo struct {
	Private       bool
	DefaultBranch string
}

// StatusError is a failure to set a status.
type StatusError struct {
	error
	// RetryAt, unless zero, is when the provider's limits allow it.
	RetryAt time.Time
	// Final says that the provider would refuse the same status again.
	Final bool
}

// StatusAccess says how to reach a provider, in the words of a pullRequest generator. It has at most one.
type StatusAccess struct {
	GitHub *githubAccess `json:"github"`
	GitLab *gitlabAccess `json:"gitlab"`
	Gitea  *giteaAccess  `json:"gitea"`
	// PublishDetails gives a public repository what a private one gets.
	PublishDetails bool `json:"publishDetails"`
}

// ParseStatusAccess reads the value of an annotation. "true" names no provider.
func ParseStatusAccess(value string) (access StatusAccess, err error) {
	if value == "true" {
		return access, nil
	}
	// The decoder's own message may quote a token that was pasted in.
	malformed := yaml.UnmarshalStrict([]byte(value), &access) != nil
	named := 0
	for _, present := range [...]bool{access.GitHub != nil, access.GitLab != nil, access.Gitea != nil} {
		if present {
			named++
		}
	}
	if malformed || named > 1 || access == (StatusAccess{}) {
		return StatusAccess{}, errors.New(`it must be "true", or one of github, gitlab and gitea with its fields, as in ` +
			`{gitea: {api: URL, tokenRef: {secretName: NAME, key: KEY}}}`)
	}
	return access, nil
}

// StatusTarget is a repository that takes commit statuses.
type StatusTarget interface {
	// ID identifies it, whatever the credential.
	ID() string
	// Name is the last segment of its path, or empty if that is not known.
	Name() string
	target() target
	hasCredential() bool
	pacing(CommitState) fetch.Pacing
	describe(context.Context, *call) (RepositoryInfo, error)
	isAncestor(ctx context.Context, c *call, earlier, later string) (bool, error)
	setStatus(context.Context, *call, CommitStatus) error
}

// ForPullRequest returns the target for one pull request of a generator. The access stands in for the generator's own
// if it is to the same API.
func (a StatusAccess) ForPullRequest(pullRequest json.RawMessage, number int) (StatusTarget, error) {
	var spec pullRequestSpec
	if err := decodeGenerator("pullRequest", pullRequest, &spec); err != nil {
		return nil, err
	}
	switch source := spec.source().(type) {
	case *githubPullRequests:
		if a.GitHub != nil && a.GitHub.API == source.API {
			source.githubAccess = *a.GitHub
		}
		return source, nil
	case *gitlabPullRequests:
		if a.GitLab != nil && a.GitLab.API == source.API {
			source.gitlabAccess = *a.GitLab
		}
		return &gitlabComments{*source, number}, nil
	case *giteaPullRequests:
		if a.Gitea != nil && a.Gitea.API == source.API {
			source.giteaAccess = *a.Gitea
		}
		return source, nil
	}
	return nil, errors.New("only the pull requests of GitHub, GitLab and Gitea get commit statuses")
}

// ForRepository returns the repository at a Git URL, which must be on the provider's host.
func (a StatusAccess) ForRepository(repoURL string) (StatusTarget, error) {
	var api string
	switch {
	case a.GitHub != nil:
		api = cmp.Or(a.GitHub.API, githubPublicAPI)
	case a.GitLab != nil:
		api = cmp.Or(a.GitLab.API, gitlabPublicAPI)
	case a.Gitea != nil:
		api = a.Gitea.API
	default:
		return nil, errors.New(`"true" serves only pull requests; for a git generator, name the provider and a token`)
	}
	server, err := url.Parse(api)
	if err != nil || server.Hostname() == "" {
		return nil, errors.New("api is not an http or https URL")
	}
	host, path, err := git.HostAndPath(repoURL)
	if err != nil {
		return nil, err
	}
	if serverHost := strings.ToLower(server.Hostname()); serverHost != host && serverHost != "api."+host {
		return nil, fmt.Errorf("the repository %s is not on %s", repoURL, serverHost)
	}
	segments := strings.Split(path, "/")
	if len(segments) < 2 {
		return nil, fmt.Errorf("the URL %s names no owner and repository", repoURL)
	}
	owner, repo := segments[len(segments)-2], segments[len(segments)-1]
	switch {
	case a.GitHub != nil:
		return &githubPullRequests{githubAccess: *a.GitHub, Owner: owner, Repo: repo}, nil
	case a.Gitea != nil:
		return &giteaPullRequests{giteaAccess: *a.Gitea, Owner: owner, Repo: repo}, nil
	}
	// GitLab has subgroups, and may itself be installed under a path, which only its http URLs have.
	if root := strings.Trim(strings.TrimSuffix(strings.TrimRight(server.Path, "/"), "/api/v4"), "/"); strings.HasPrefix(repoURL, "http") {
		path = strings.TrimPrefix(path, root+"/")
	}
	return &gitlabComments{gitlabPullRequests: gitlabPullRequests{gitlabAccess: *a.GitLab, Project: path}}, nil
}

// DescribeRepository may answer from the cache. Its error is a [*StatusError].
func (c *Client) DescribeRepository(ctx context.Context, request Request, to StatusTarget) (info RepositoryInfo, err error) {
	err = c.runPaced(ctx, request, to, CommitStatus{}, func(ctx context.Context, c *call) (err error) {
		if info, err = to.describe(ctx, c); isHidden(err) {
			return nil
		}
		return err
	})
	return info, err
}

// SetCommitStatus never waits for a provider's limits. Its error is a [*StatusError].
func (c *Client) SetCommitStatus(ctx context.Context, request Request, to StatusTarget, status CommitStatus) error {
	if status.IfAncestorOf != "" {
		var isAncestor bool
		err := c.runPaced(ctx, request, to, status, func(ctx context.Context, c *call) (err error) {
			if isAncestor, err = to.isAncestor(ctx, c, status.SHA, status.IfAncestorOf); isHidden(err) {
				return nil
			}
			return err
		})
		if err != nil || !isAncestor {
			return err
		}
	}
	if status.PrivateDescription != "" || status.PrivateLink != "" {
		info, err := c.DescribeRepository(ctx, request, to)
		if err != nil {
			return err
		}
		if info.Private {
			status = status.WithDetails()
		}
	}
	status.Name = fitStatusText(status.Name, maxStatusField)
	status.Description = fitStatusText(status.Description, MaxStatusDescription)
	if len(status.Link) > maxStatusField {
		status.Link = ""
	}
	request.ReadAfter = time.Now()
	return c.runPaced(ctx, request, to, status, func(ctx context.Context, c *call) error { return to.setStatus(ctx, c, status) })
}

// WithDetails returns the status as a private repository gets it.
func (s CommitStatus) WithDetails() CommitStatus {
	s.Description, s.Link = cmp.Or(s.PrivateDescription, s.Description), cmp.Or(s.PrivateLink, s.Link)
	s.PrivateDescription, s.PrivateLink = "", ""
	return s
}

// runPaced uses the set's own credential: never a token from the environment, and for a tenant a GitHub App only if the
// App's own project admits it.
func (c *Client) runPaced(ctx context.Context, request Request, to StatusTarget, status CommitStatus, ask func(context.Context, *call) error) error {
	target := to.target()
	target.subject = "commit statuses"
	failure := &StatusError{}
	_, failure.error = c.run(ctx, request, target, func(ctx context.Context, c *call) ([]Item, error) {
		if !to.hasCredential() {
			return nil, sourceerr.Unauthorized("it needs a tokenRef")
		}
		c.writes, c.pacing = true, new(to.pacing(status.State))
		err := ask(ctx, c)
		if refusal, ok := errors.AsType[*fetch.Error](err); ok {
			code := orZero(refusal.Reply).Status
			failure.RetryAt, failure.Final = refusal.RetryAt, code == http.StatusBadRequest || code == http.StatusUnprocessableEntity
		}
		return nil, err
	})
	if failure.error == nil {
		return nil
	}
	return failure
}

// fitStatusText also replaces the characters that take four bytes, which GitHub refuses.
func fitStatusText(text string, limit int) string {
	runes := []rune(text)
	for i, r := range runes {
		if r > 0xFFFF || !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	return string(runes)
}

func repositoryID(provider provider, parts ...string) string {
	return provider.id + " " + strings.ToLower(strings.Join(parts, " "))
}

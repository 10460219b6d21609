package scm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"code.gitea.io/sdk/gitea"
	"github.com/google/go-github/v88/github"
	gitlab "gitlab.com/gitlab-org/api/client-go"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

// The limits of the strictest provider, in characters.
const (
	maxStatusDescription = 140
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
}

// StatusAccess says how to reach a provider, in the words of a pullRequest generator. It has at most one.
type StatusAccess struct {
	GitHub *githubAccess `json:"github"`
	GitLab *gitlabAccess `json:"gitlab"`
	Gitea  *giteaAccess  `json:"gitea"`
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
	if malformed || named != 1 {
		return StatusAccess{}, errors.New(`it must be "true", or one of github, gitlab and gitea with its fields, as in ` +
			`{gitea: {api: URL, tokenRef: {secretName: NAME, key: KEY}}}`)
	}
	return access, nil
}

// StatusTarget is a repository that takes commit statuses.
type StatusTarget interface {
	// Repository identifies it, whatever the credential.
	Repository() string
	target() target
	hasCredential() bool
	setStatus(context.Context, *call, CommitStatus) error
}

// ForPullRequests returns the repository of a pullRequest generator. The access stands in for the generator's own if it
// is to the same API.
func (a StatusAccess) ForPullRequests(pullRequest json.RawMessage) (StatusTarget, error) {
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
		return source, nil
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
	return &gitlabPullRequests{gitlabAccess: *a.GitLab, Project: path}, nil
}

// SetCommitStatus writes with the set's own credential: never with a token from the environment, and for a tenant with
// a GitHub App only if the App's own project admits it.
func (c *Client) SetCommitStatus(ctx context.Context, namespace, set string, to StatusTarget, status CommitStatus) error {
	status.Name = fitStatusText(status.Name, maxStatusField)
	status.Description = fitStatusText(status.Description, maxStatusDescription)
	if len(status.Link) > maxStatusField {
		status.Link = ""
	}
	target := to.target()
	target.subject = "the status of commit " + shorten(status.SHA, 7)
	_, err := c.run(ctx, Request{Namespace: namespace, SetName: set, ReadAfter: time.Now()}, target, func(ctx context.Context, c *call) ([]Item, error) {
		if !to.hasCredential() {
			return nil, unauthorized("it needs a tokenRef")
		}
		c.writes = true
		return nil, to.setStatus(ctx, c, status)
	})
	return err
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

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (s *githubPullRequests) Repository() string {
	return repositoryID(githubProvider, s.API, s.Owner, s.Repo)
}

func (a githubAccess) hasCredential() bool { return a.TokenRef != nil || a.AppSecretName != "" }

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

func (s *gitlabPullRequests) Repository() string {
	return repositoryID(gitlabProvider, s.API, s.Project)
}

func (a gitlabAccess) hasCredential() bool { return a.TokenRef != nil }

func (s *gitlabPullRequests) setStatus(ctx context.Context, c *call, status CommitStatus) error {
	client, err := s.client(ctx, c)
	if err != nil {
		return err
	}
	state := map[CommitState]gitlab.BuildStateValue{CommitPending: gitlab.Pending, CommitSuccess: gitlab.Success, CommitFailure: gitlab.Failed}[status.State]
	_, _, err = client.Commits.SetCommitStatus(s.Project, status.SHA, &gitlab.SetCommitStatusOptions{
		State: state, Name: &status.Name, Description: &status.Description, TargetURL: optional(status.Link),
	})
	// GitLab refuses to make pending what is pending already.
	if refused, ok := errors.AsType[*fetch.Error](err); ok && refused.Reply != nil && strings.Contains(string(refused.Reply.Body), ":enqueue from :pending") {
		return nil
	}
	return err
}

func (s *giteaPullRequests) Repository() string {
	return repositoryID(giteaProvider, s.API, s.Owner, s.Repo)
}

func (a giteaAccess) hasCredential() bool { return a.TokenRef != nil }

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

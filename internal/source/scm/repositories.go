package scm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/appsetstatus/appsetstatus/internal/dnsname"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// repositorySource is one provider's part of an scmProvider generator.
type repositorySource interface {
	target() target
	allBranches() bool
	connect(ctx context.Context, c *call) (repositoryHost, error)
}

// repositoryHost reads the repositories that a repositorySource names.
type repositoryHost interface {
	repositories(ctx context.Context) ([]repository, error)
	// defaultBranch passes on a 404, which the caller looks into.
	defaultBranch(ctx context.Context, repo repository) ([]branch, error)
	branches(ctx context.Context, repo repository) ([]branch, error)
	// hasPath gets the path of a file or directory, without a slash at either end.
	hasPath(ctx context.Context, repo repository, head branch, path string) (bool, error)
}

type repository struct {
	// id is a number or a string, as the provider has it.
	id                 any
	organization, name string
	// slug is the repository's name in URLs, where that differs.
	slug             string
	sshURL, httpsURL string
	// labels are nil where the reply had no such field.
	labels        []string
	defaultBranch string
	// defaultSHA is set by a provider that had to ask for the default branch already.
	defaultSHA string
	// empty is the provider's own word that there is no commit.
	empty bool
	// mayBeEmpty is set where the listing names a default branch, and lacks the field that tells whether there is a commit.
	mayBeEmpty bool
	// excluded is set if the repository is turned off for everyone, or is archived and the generator leaves those out.
	excluded bool
}

func (r repository) key() string {
	if r.name == "" {
		return ""
	}
	return r.organization + "/" + r.name
}

type branch struct{ name, sha string }

func (b branch) key() string { return b.name }

// branchScope is the part of a repositorySource that all providers share.
type branchScope struct {
	AllBranches bool `json:"allBranches"`
}

func (s branchScope) allBranches() bool { return s.AllBranches }

type scmProviderSpec struct {
	GitHub          *githubRepositories          `json:"github"`
	GitLab          *gitlabRepositories          `json:"gitlab"`
	Gitea           *giteaRepositories           `json:"gitea"`
	BitbucketServer *bitbucketServerRepositories `json:"bitbucketServer"`
	AzureDevOps     *azureRepositories           `json:"azureDevOps"`
	Bitbucket       *bitbucketRepositories       `json:"bitbucket"`
	AWSCodeCommit   *codeCommitRepositories      `json:"awsCodeCommit"`
	CloneProtocol   string                       `json:"cloneProtocol"`
	Filters         []repositoryFilterSpec       `json:"filters"`
}

func (s *scmProviderSpec) source() repositorySource {
	switch {
	case s.GitHub != nil:
		return s.GitHub
	case s.GitLab != nil:
		return s.GitLab
	case s.Gitea != nil:
		return s.Gitea
	case s.BitbucketServer != nil:
		return s.BitbucketServer
	case s.AzureDevOps != nil:
		return s.AzureDevOps
	case s.Bitbucket != nil:
		return s.Bitbucket
	case s.AWSCodeCommit != nil:
		return s.AWSCodeCommit
	default:
		return nil
	}
}

// Repositories returns an item for each branch that passes the filters.
func (c *Client) Repositories(ctx context.Context, request Request, scmProvider json.RawMessage) ([]Item, error) {
	var spec scmProviderSpec
	if err := decodeGenerator("scmProvider", scmProvider, &spec); err != nil {
		return nil, err
	}
	source := spec.source()
	if source == nil {
		return nil, sourceerr.Invalid("scmProvider needs one of github, gitlab, gitea, bitbucketServer, bitbucket, azureDevOps and awsCodeCommit")
	}
	return c.run(ctx, request, source.target(), func(ctx context.Context, c *call) ([]Item, error) {
		c.anonymityHidesRows = true
		current := scan{allBranches: source.allBranches(), maxItems: c.options.MaxItems}
		current.labelsInListing = c.target.provider == githubProvider || c.target.provider == gitlabProvider
		var err error
		if current.filters, err = compileRepositoryFilters(spec.Filters, c.matcher); err != nil {
			return nil, err
		}
		if current.cloneURL, err = cloneURLBy(spec.CloneProtocol, c.target.provider); err != nil {
			return nil, err
		}
		if current.host, err = source.connect(ctx, c); err != nil {
			return nil, err
		}
		return current.items(ctx)
	})
}

func cloneURLBy(protocol string, of provider) (func(repository) string, error) {
	switch protocol = cmp.Or(protocol, "ssh"); {
	case protocol == "https", of == azureProvider:
		return func(repo repository) string { return repo.httpsURL }, nil
	case protocol == "ssh":
		return func(repo repository) string { return repo.sshURL }, nil
	case protocol == "https-fips" && of == codeCommitProvider:
		return codeCommitFIPSURL, nil
	default:
		return nil, sourceerr.Invalid("cloneProtocol %q is not supported: use ssh or https", protocol)
	}
}

// scan is one run of an scmProvider generator.
type scan struct {
	host        repositoryHost
	filters     repositoryFilters
	cloneURL    func(repository) string
	allBranches bool
	// labelsInListing is set for providers that list each repository with its labels, even if there are none.
	labelsInListing bool
	maxItems        int
	found           atomic.Int64
}

func (s *scan) items(ctx context.Context) ([]Item, error) {
	repos, err := s.host.repositories(ctx)
	if err != nil {
		return nil, err
	}
	repos = withoutExcluded(repos)
	if s.labelsInListing && s.filters.useLabels() && lackField(repos, func(repo repository) bool { return repo.labels != nil }) {
		return nil, sourceerr.Unavailable("the listing has no topics, which labelMatch needs")
	}
	repos = slices.DeleteFunc(repos, func(repo repository) bool { return !s.filters.mayAccept(repo) })
	return flatMap(ctx, repos, func(ctx context.Context, repo repository) ([]Item, error) {
		items, err := s.itemsOf(ctx, repo)
		if err != nil {
			return nil, duringRepository(repo.name, err)
		}
		if s.found.Add(int64(len(items))) > int64(s.maxItems) {
			return nil, tooManyItems(s.maxItems)
		}
		return items, nil
	})
}

func (s *scan) itemsOf(ctx context.Context, repo repository) ([]Item, error) {
	heads, err := s.heads(ctx, repo)
	if err != nil {
		return nil, err
	}
	var items []Item
	for _, head := range heads {
		accepted, err := s.filters.accept(ctx, s.host, repo, head)
		if err != nil {
			return nil, err
		}
		if accepted {
			items = append(items, s.item(repo, head))
		}
	}
	return items, nil
}

func (s *scan) heads(ctx context.Context, repo repository) ([]branch, error) {
	if s.allBranches {
		return s.host.branches(ctx, repo)
	}
	if repo.defaultBranch == "" {
		return s.confirmNoDefaultBranch(ctx, repo)
	}
	heads, err := s.host.defaultBranch(ctx, repo)
	if refusedWith(err, missingBranch) {
		return nil, nil
	}
	if fetch.IsAbsent(err) {
		return s.confirmNoDefaultBranch(ctx, repo)
	}
	if err == nil && slices.ContainsFunc(heads, func(head branch) bool { return head.name == "" }) {
		err = errMalformed
	}
	if err != nil {
		return nil, during(fmt.Sprintf("branch %q", repo.defaultBranch), err)
	}
	return heads, nil
}

// confirmNoDefaultBranch asks for the list of branches, which a token that may not read the code is refused. Such a token
// is also given no default branch, or a bare 404 for it.
func (s *scan) confirmNoDefaultBranch(ctx context.Context, repo repository) ([]branch, error) {
	if repo.empty {
		return nil, nil
	}
	heads, err := s.host.branches(ctx, repo)
	if repo.mayBeEmpty && fetch.IsAbsent(err) && !refusedWith(err, lostRepository) {
		return nil, nil
	}
	if err != nil {
		return nil, during("no default branch was found, and the list of branches failed", err)
	}
	if repo.defaultBranch == "" && len(heads) > 0 {
		return nil, sourceerr.Unavailable("it has branches, but the listing names no default one")
	}
	return slices.DeleteFunc(heads, func(head branch) bool { return head.name != repo.defaultBranch }), nil
}

func (s *scan) item(repo repository, head branch) Item {
	return Item{
		Key: repo.key() + "@" + head.name,
		Params: map[string]any{
			"organization":     repo.organization,
			"repository":       repo.name,
			"repository_id":    repo.id,
			"url":              s.cloneURL(repo),
			"branch":           head.name,
			"branchNormalized": dnsname.Normalize(head.name),
			"sha":              head.sha,
			"short_sha":        shorten(head.sha, 8),
			"short_sha_7":      shorten(head.sha, 7),
			"labels":           strings.Join(repo.labels, ","),
		},
	}
}

func shorten(sha string, length int) string { return sha[:min(length, len(sha))] }

func duringRepository(name string, err error) error {
	return during(fmt.Sprintf("repository %q", name), err)
}

func repositoriesOf(owner string) string { return fmt.Sprintf("repositories of %q", owner) }

func withoutExcluded(repos []repository) []repository {
	return slices.DeleteFunc(repos, func(repo repository) bool { return repo.excluded })
}

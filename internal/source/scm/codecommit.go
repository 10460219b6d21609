package scm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/codecommit"
	committypes "github.com/aws/aws-sdk-go-v2/service/codecommit/types"
	tagging "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi"
	taggingtypes "github.com/aws/aws-sdk-go-v2/service/resourcegroupstaggingapi/types"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

var codeCommitProvider = provider{"awsCodeCommit", "AWS CodeCommit"}

type codeCommitRepositories struct {
	branchScope
	Region     string `json:"region"`
	Role       string `json:"role"`
	TagFilters []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"tagFilters"`
}

func (s *codeCommitRepositories) target() target {
	if s.Region == "" {
		return target{provider: codeCommitProvider, subject: "repositories"}
	}
	return target{provider: codeCommitProvider, subject: fmt.Sprintf("repositories in %q", s.Region)}
}

func (s *codeCommitRepositories) connect(ctx context.Context, c *call) (repositoryHost, error) {
	if c.isTenant() {
		return nil, sourceerr.Unauthorized("the controller's AWS identity serves only the sets in Argo CD's namespace")
	}
	config, err := c.awsConfig(ctx, s.Region, s.Role)
	if err != nil {
		return nil, err
	}
	session, err := c.open("", fetch.Source{Identity: config.Region + " " + s.Role})
	if err != nil {
		return nil, err
	}
	config.HTTPClient = &http.Client{Transport: session.WithRefusals()}
	return codeCommitHost{c, s, codecommit.NewFromConfig(config), tagging.NewFromConfig(config)}, nil
}

// tagFilters joins the values of a repeated key, any of which then matches.
func (s *codeCommitRepositories) tagFilters() []taggingtypes.TagFilter {
	var filters []taggingtypes.TagFilter
	for _, tag := range s.TagFilters {
		i := slices.IndexFunc(filters, func(filter taggingtypes.TagFilter) bool { return *filter.Key == tag.Key })
		if i < 0 {
			i, filters = len(filters), append(filters, taggingtypes.TagFilter{Key: &tag.Key})
		}
		if tag.Value != "" {
			filters[i].Values = append(filters[i].Values, tag.Value)
		}
	}
	return filters
}

type codeCommitHost struct {
	call   *call
	spec   *codeCommitRepositories
	client *codecommit.Client
	tags   *tagging.Client
}

func (h codeCommitHost) repositories(ctx context.Context) ([]repository, error) {
	read := h.allNames
	if len(h.spec.TagFilters) > 0 {
		read = h.taggedNames
	}
	named, err := collect(h.call, func(cursor string) (page[repository], error) { return read(ctx, optional(cursor)) })
	if err != nil {
		return nil, err
	}
	return flatMap(ctx, named, h.describe)
}

func (h codeCommitHost) allNames(ctx context.Context, token *string) (page[repository], error) {
	found, err := h.client.ListRepositories(ctx, &codecommit.ListRepositoriesInput{NextToken: token})
	if err != nil {
		return page[repository]{}, awsFailure(err)
	}
	return page[repository]{convert(pointers(found.Repositories), func(pair *committypes.RepositoryNameIdPair) repository {
		return repository{name: aws.ToString(pair.RepositoryName)}
	}), aws.ToString(found.NextToken)}, nil
}

func (h codeCommitHost) taggedNames(ctx context.Context, token *string) (page[repository], error) {
	found, err := h.tags.GetResources(ctx, &tagging.GetResourcesInput{
		ResourceTypeFilters: []string{"codecommit:repository"}, TagFilters: h.spec.tagFilters(), PaginationToken: token,
	})
	if err != nil {
		return page[repository]{}, awsFailure(err)
	}
	return page[repository]{convert(pointers(found.ResourceTagMappingList), func(tagged *taggingtypes.ResourceTagMapping) repository {
		// A malformed ARN leaves the name empty, which fails the listing.
		parsed, _ := arn.Parse(aws.ToString(tagged.ResourceARN))
		return repository{name: parsed.Resource}
	}), aws.ToString(found.PaginationToken)}, nil
}

// describe drops a repository that is gone: the index of tags outlives it for a while.
func (h codeCommitHost) describe(ctx context.Context, named repository) ([]repository, error) {
	found, err := h.client.GetRepository(ctx, &codecommit.GetRepositoryInput{RepositoryName: &named.name})
	if _, gone := errors.AsType[*committypes.RepositoryDoesNotExistException](err); gone {
		return nil, nil
	}
	if err == nil && found.RepositoryMetadata == nil {
		err = errMalformed
	}
	if err != nil {
		return nil, duringRepository(named.name, awsFailure(err))
	}
	metadata := found.RepositoryMetadata
	return []repository{{
		id:            aws.ToString(metadata.RepositoryId),
		organization:  aws.ToString(metadata.AccountId),
		name:          named.name,
		sshURL:        aws.ToString(metadata.CloneUrlSsh),
		httpsURL:      aws.ToString(metadata.CloneUrlHttp),
		defaultBranch: aws.ToString(metadata.DefaultBranch),
	}}, nil
}

func (codeCommitHost) defaultBranch(_ context.Context, repo repository) ([]branch, error) {
	return []branch{{name: repo.defaultBranch}}, nil
}

func (h codeCommitHost) branches(ctx context.Context, repo repository) ([]branch, error) {
	return collect(h.call, func(cursor string) (page[branch], error) {
		found, err := h.client.ListBranches(ctx, &codecommit.ListBranchesInput{RepositoryName: &repo.name, NextToken: optional(cursor)})
		if err != nil {
			return page[branch]{}, awsFailure(err)
		}
		heads := convert(pointers(found.Branches), func(name *string) branch { return branch{name: *name} })
		return page[branch]{heads, aws.ToString(found.NextToken)}, nil
	})
}

// hasPath lists the parent, which finds any kind of entry with the one permission codecommit:GetFolder.
func (h codeCommitHost) hasPath(ctx context.Context, repo repository, head branch, wanted string) (bool, error) {
	wanted = path.Clean("/" + wanted)
	folder, err := h.client.GetFolder(ctx, &codecommit.GetFolderInput{
		RepositoryName: &repo.name, CommitSpecifier: &head.name, FolderPath: new(path.Dir(wanted)),
	})
	if _, absent := errors.AsType[*committypes.FolderDoesNotExistException](err); absent {
		return false, nil
	}
	if err == nil && folder.CommitId == nil {
		err = errMalformed
	}
	if err != nil {
		return false, awsFailure(err)
	}
	is := func(entry *string) bool { return path.Clean("/"+aws.ToString(entry)) == wanted }
	return wanted == "/" ||
		slices.ContainsFunc(folder.Files, func(entry committypes.File) bool { return is(entry.AbsolutePath) }) ||
		slices.ContainsFunc(folder.SubFolders, func(entry committypes.Folder) bool { return is(entry.AbsolutePath) }) ||
		slices.ContainsFunc(folder.SymbolicLinks, func(entry committypes.SymbolicLink) bool { return is(entry.AbsolutePath) }) ||
		slices.ContainsFunc(folder.SubModules, func(entry committypes.SubModule) bool { return is(entry.AbsolutePath) }), nil
}

func codeCommitFIPSURL(repo repository) string {
	return strings.Replace(repo.httpsURL, "://git-codecommit.", "://git-codecommit-fips.", 1)
}

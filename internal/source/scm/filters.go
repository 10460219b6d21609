package scm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// pattern is an unanchored regular expression in a generator. One that is not set matches everything.
type pattern struct {
	regexp  *regexp.Regexp
	matcher *matcher
}

func (p pattern) isSet() bool { return p.regexp != nil }

func (p pattern) matches(text string) bool { return !p.isSet() || p.matcher.match(p.regexp, text) }

func (p pattern) lacks(text string) bool { return p.isSet() && text == "" }

// patterns compiles the expressions of one filter, and keeps the first mistake.
type patterns struct {
	index   int
	matcher *matcher
	err     error
}

func (p *patterns) compile(field string, expression *string) pattern {
	if expression == nil || p.err != nil {
		return pattern{}
	}
	compiled, err := regexp.Compile(*expression)
	if err != nil {
		p.err = sourceerr.Invalid("filters[%d].%s: %q is not a regular expression", p.index, field, *expression)
	}
	return pattern{compiled, p.matcher}
}

type repositoryFilterSpec struct {
	RepositoryMatch *string  `json:"repositoryMatch"`
	LabelMatch      *string  `json:"labelMatch"`
	BranchMatch     *string  `json:"branchMatch"`
	PathsExist      []string `json:"pathsExist"`
	PathsDoNotExist []string `json:"pathsDoNotExist"`
}

type repositoryFilter struct {
	name, label, branch pattern
	present, absent     []string
}

// repositoryFilters are in two groups. A branch must pass one filter of each group that has any.
type repositoryFilters struct{ ofRepositories, ofBranches []repositoryFilter }

func compileRepositoryFilters(specs []repositoryFilterSpec, m *matcher) (repositoryFilters, error) {
	var filters repositoryFilters
	for i, spec := range specs {
		expressions := patterns{index: i, matcher: m}
		filter := repositoryFilter{
			name:    expressions.compile("repositoryMatch", spec.RepositoryMatch),
			label:   expressions.compile("labelMatch", spec.LabelMatch),
			branch:  expressions.compile("branchMatch", spec.BranchMatch),
			present: spec.PathsExist,
			absent:  spec.PathsDoNotExist,
		}
		switch {
		case expressions.err != nil:
			return repositoryFilters{}, expressions.err
		case filter.branch.isSet() || filter.present != nil || filter.absent != nil:
			filters.ofBranches = append(filters.ofBranches, filter)
		case filter.name.isSet() || filter.label.isSet():
			filters.ofRepositories = append(filters.ofRepositories, filter)
		}
	}
	return filters, nil
}

func (f repositoryFilters) useLabels() bool {
	return slices.ContainsFunc(slices.Concat(f.ofRepositories, f.ofBranches), func(filter repositoryFilter) bool { return filter.label.isSet() })
}

// mayAccept reports whether any branch of the repository could pass, which spares asking for those that cannot.
func (f repositoryFilters) mayAccept(repo repository) bool {
	accepts := func(filter repositoryFilter) bool { return filter.acceptsRepository(repo) }
	return anyOrNone(f.ofRepositories, accepts) && anyOrNone(f.ofBranches, accepts)
}

// accept decides on a branch of a repository that passed mayAccept.
func (f repositoryFilters) accept(ctx context.Context, host repositoryHost, repo repository, head branch) (bool, error) {
	for _, filter := range f.ofBranches {
		if !filter.acceptsRepository(repo) || !filter.branch.matches(head.name) {
			continue
		}
		if accepted, err := filter.acceptsPaths(ctx, host, repo, head); accepted || err != nil {
			return accepted, err
		}
	}
	return len(f.ofBranches) == 0, nil
}

func (f repositoryFilter) acceptsRepository(repo repository) bool {
	return f.name.matches(repo.name) && (!f.label.isSet() || slices.ContainsFunc(repo.labels, f.label.matches))
}

func (f repositoryFilter) acceptsPaths(ctx context.Context, host repositoryHost, repo repository, head branch) (bool, error) {
	for i, path := range slices.Concat(f.present, f.absent) {
		exists, err := host.hasPath(ctx, repo, head, strings.Trim(path, "/"))
		if err != nil {
			return false, during(fmt.Sprintf("path %q on branch %q", path, head.name), err)
		}
		if wanted := i < len(f.present); exists != wanted {
			return false, nil
		}
	}
	return true, nil
}

type pullRequestFilterSpec struct {
	BranchMatch       *string `json:"branchMatch"`
	TargetBranchMatch *string `json:"targetBranchMatch"`
	TitleMatch        *string `json:"titleMatch"`
}

type pullRequestFilter struct{ branch, targetBranch, title pattern }

type pullRequestFilters []pullRequestFilter

func compilePullRequestFilters(specs []pullRequestFilterSpec, m *matcher) (pullRequestFilters, error) {
	var filters pullRequestFilters
	for i, spec := range specs {
		expressions := patterns{index: i, matcher: m}
		filters = append(filters, pullRequestFilter{
			branch:       expressions.compile("branchMatch", spec.BranchMatch),
			targetBranch: expressions.compile("targetBranchMatch", spec.TargetBranchMatch),
			title:        expressions.compile("titleMatch", spec.TitleMatch),
		})
		if expressions.err != nil {
			return nil, expressions.err
		}
	}
	return filters, nil
}

func (f pullRequestFilters) accept(pull pullRequest) bool {
	return anyOrNone(f, func(filter pullRequestFilter) bool {
		return filter.branch.matches(pull.branch) && filter.targetBranch.matches(pull.targetBranch) && filter.title.matches(pull.title)
	})
}

// canJudge reports whether a pull request has every field that a filter asks about. No provider allows an empty one.
func (f pullRequestFilters) canJudge(pull pullRequest) bool {
	return !slices.ContainsFunc(f, func(filter pullRequestFilter) bool {
		return filter.branch.lacks(pull.branch) || filter.targetBranch.lacks(pull.targetBranch) || filter.title.lacks(pull.title)
	})
}

func anyOrNone[T any](filters []T, accepts func(T) bool) bool {
	return len(filters) == 0 || slices.ContainsFunc(filters, accepts)
}

package scm

import (
	"errors"
	"regexp"
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

// What the body of a 404 says is missing.
var (
	// lostRepository is how GitLab and both Bitbuckets deny the whole repository.
	lostRepository = regexp.MustCompile(
		`^(404 )?(Project|Repository) Not Found$|\.NoSuch(Repository|Project)Exception$|^Repository \S+ not found$|may not have access to this repository`)
	// missingBranch is how GitHub and GitLab tell a reader of the code that a branch does not exist.
	missingBranch = regexp.MustCompile(`^(Branch not found|404 Branch Not Found)$`)
	// missingDefaultBranch is Bitbucket Server's answer if the default branch was never pushed.
	missingDefaultBranch = regexp.MustCompile(`\.NoDefaultBranchException$`)
	// missingItem is how Azure DevOps denies a path.
	missingItem = regexp.MustCompile(`^GitItemNotFoundException$`)
)

// refusedWith reports whether err is a 404 of the API that says the words.
func refusedWith(err error, words *regexp.Regexp) bool {
	refusal, ok := errors.AsType[*fetch.Error](err)
	return ok && fetch.IsAbsent(err) && refusal.Reply.Says(words.MatchString)
}

// pathFound reads the outcome of asking for a path on a branch that the token has just read. A reply without an error
// must describe the path. If the service now denies the repository, one of its two answers is wrong, and the next
// listing tells which.
func pathFound(described bool, err error) (bool, error) {
	switch {
	case err == nil && !described:
		return false, errMalformed
	case fetch.IsAbsent(err) && !refusedWith(err, lostRepository):
		return false, nil
	default:
		return err == nil, err
	}
}

// lackField reports whether there are items and none has a field. Filtering on it would then drop them all.
func lackField[T any](items []T, has func(T) bool) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, has)
}

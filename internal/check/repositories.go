package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// checkout is a directory that stands for a repository.
type checkout struct {
	// root is a real path.
	root string
	urls []string
	// mapped is true if the user named it, and false if it was found around an input.
	mapped       bool
	isRepository bool
}

func (c checkout) standsFor(url string) bool {
	return slices.ContainsFunc(c.urls, func(own string) bool { return git.SameRepository(own, url) })
}

// findCheckouts returns the mapped directories, then the checkouts around the paths and the current directory.
func findCheckouts(paths []string, mapped map[string]string) ([]checkout, error) {
	var checkouts []checkout
	for _, url := range slices.Sorted(maps.Keys(mapped)) {
		if info, err := os.Stat(mapped[url]); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s, which is to stand for %s, is not a directory", mapped[url], redact.URL(url))
		}
		root := realPath(mapped[url])
		around, _, err := git.Remotes(root)
		checkouts = append(checkouts, checkout{root: root, urls: []string{url}, mapped: true, isRepository: err == nil && around == root})
	}
	if len(paths) == 0 {
		return checkouts, nil
	}
	for _, path := range append(slices.Clone(paths), ".") {
		root, urls, err := git.Remotes(nearestDirectory(path))
		switch {
		case errors.Is(err, git.ErrNoRepository):
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(checkouts, func(c checkout) bool { return !c.mapped && c.root == root }):
			checkouts = append(checkouts, checkout{root: root, urls: urls, isRepository: true})
		}
	}
	return checkouts, nil
}

func nearestDirectory(path string) string {
	for path = realPath(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			break
		}
	}
	return path
}

// repositories is the [git.Reader] of one side: local where it can be.
type repositories struct {
	inventory *inventory
	checkouts []checkout
	// base is nil on the side of the head. baseName is set on both.
	base     *base
	baseName string
	// remote is nil when offline.
	remote git.Reader
	// read collects the working trees that are opened, by their shortest paths.
	read []string
	// mayBePlaceholders is about the URLs of the set that is being run.
	mayBePlaceholders bool

	trees map[[2]string]openedTree
}

type openedTree struct {
	tree git.Tree
	err  error
}

func (r *repositories) Open(ctx context.Context, request git.Request) (git.Tree, error) {
	tree, err := r.open(ctx, request)
	if err == nil && r.base != nil && tree.Commit() == r.base.Commit() {
		return watchedTree{git.Narrow(tree, request), r.base}, nil
	}
	return git.Narrow(tree, request), err
}

func (r *repositories) open(ctx context.Context, request git.Request) (git.Tree, error) {
	for _, c := range r.checkouts {
		if !c.standsFor(request.URL) {
			continue
		}
		if r.underReview(c, request.Revision) {
			return r.workingTree(c.root)
		}
		// A shallow clone lacks most revisions, so only a directory that the user vouched for has the last word.
		if tree, err := r.committed(c.root, "refs/remotes/origin/"+request.Revision, request.Revision); err == nil || c.mapped {
			return tree, err
		}
		break
	}
	if directory, isLocal := git.LocalPath(request.URL); isLocal && !r.holds(directory) {
		return nil, notChecked("%s is outside the checkout, and is read only if --repo names it", redact.URL(request.URL))
	}
	if r.remote == nil {
		return nil, notChecked("%s at %q is not fetched offline", redact.URL(request.URL), request.Revision)
	}
	tree, err := r.remote.Open(ctx, request)
	if err != nil && r.mayBePlaceholders {
		return nil, notChecked("%v; the chart's default values may be placeholders, so name yours with --values", err)
	}
	return tree, r.inventory.soften(ctx, err)
}

func (r *repositories) holds(path string) bool {
	return slices.ContainsFunc(r.checkouts, func(c checkout) bool { return onDisk{root: c.root}.holds(path) })
}

// underReview reports whether the edits in a checkout are headed for the revision. They are not for a tag, a commit or
// an unrelated branch.
func (r *repositories) underReview(c checkout, revision string) bool {
	branch := strings.TrimPrefix(revision, "refs/heads/")
	if !c.isRepository || slices.Contains([]string{"", "HEAD", "main", "master"}, branch) {
		return true
	}
	tree, err := r.committed(c.root, "refs/heads/"+branch, "refs/remotes/origin/"+branch)
	if err != nil {
		return false
	}
	if r.baseName == branch || strings.HasSuffix(r.baseName, "/"+branch) {
		return true
	}
	return slices.ContainsFunc([]string{"HEAD", "refs/remotes/origin/HEAD"}, func(tip string) bool {
		other, err := r.committed(c.root, tip)
		return err == nil && other.Commit() == tree.Commit()
	})
}

func (r *repositories) workingTree(root string) (git.Tree, error) {
	if r.base != nil {
		if root == r.base.root {
			return r.base.Tree, nil
		}
		if _, inside := r.base.inTree(root); inside && !exists(filepath.Join(root, ".git")) {
			return r.committed(root, r.baseName)
		}
	}
	if shown := shownPath(root); !slices.Contains(r.read, shown) {
		r.read = append(r.read, shown)
	}
	return r.once(root, "", func() (git.Tree, error) { return git.WorkingTree(root) })
}

// committed returns the first of the revisions that the checkout has, or else the error of the last.
func (r *repositories) committed(root string, revisions ...string) (tree git.Tree, err error) {
	for _, revision := range revisions {
		if tree, err = r.once(root, revision, func() (git.Tree, error) { return git.LocalRevision(root, revision) }); err == nil {
			break
		}
	}
	return tree, err
}

func (r *repositories) once(root, revision string, open func() (git.Tree, error)) (git.Tree, error) {
	key := [2]string{root, revision}
	opened, ok := r.trees[key]
	if !ok {
		opened.tree, opened.err = open()
		r.trees[key] = opened
	}
	return opened.tree, opened.err
}

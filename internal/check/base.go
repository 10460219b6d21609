package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// errNoContent is wrapped for a broken link and an LFS pointer.
var errNoContent = errors.New("it has no content")

// base is a checkout at the revision that changes are counted from. As a tree, it remembers a failure to read, which
// must end the check: the base would seem to lack what could not be read.
type base struct {
	git.Tree
	root, revision string
	lifetime       context.Context

	mutex  sync.Mutex
	broken error
}

func (s *session) openBase(ctx context.Context) (*base, error) {
	// A checkout that was found holds the inputs, unlike most that were mapped.
	i := slices.IndexFunc(s.checkouts, func(c checkout) bool { return !c.mapped })
	if i < 0 {
		i = slices.IndexFunc(s.checkouts, func(c checkout) bool { return c.isRepository })
	}
	if i < 0 {
		return nil, fmt.Errorf("the base %q cannot be read: the inputs are not in a Git checkout", s.options.Base)
	}
	root := s.checkouts[i].root
	tree, err := git.LocalRevision(root, s.options.Base)
	if err != nil {
		return nil, fmt.Errorf("the base cannot be read: %w", err)
	}
	return &base{Tree: tree, root: root, revision: s.options.Base, lifetime: ctx}, nil
}

// inTree returns the path in the checkout of a path on disk, which is "." for the root.
func (b *base) inTree(path string) (string, bool) {
	relative, inside := relativeTo(b.root, realPath(path))
	return relative, inside && path != stdinName
}

// watchedTree is a view of the base whose failures are remembered too.
type watchedTree struct {
	git.Tree
	base *base
}

func (t watchedTree) Prefetch(ctx context.Context, paths []string) error {
	err := t.Tree.Prefetch(ctx, paths)
	if err != nil {
		t.base.mutex.Lock()
		defer t.base.mutex.Unlock()
		t.base.broken = cmp.Or(t.base.broken, fmt.Errorf("the base cannot be read: %w; 'git diff %s' fetches what a partial clone lacks", err, t.base.revision))
	}
	return err
}

func (b *base) failure() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.broken
}

// atBase is the [folder] of a path that the user named. Only that path is resolved on disk, where links may have changed.
type atBase struct {
	*base
	// named is absolute, and prefix is its path in the checkout.
	named, prefix string
}

func (a atBase) resolve(name string) (string, error) {
	relative, _ := relativeTo(a.named, absolutePath(name))
	resolved := path.Join(a.prefix, relative)
	if !filepath.IsLocal(resolved) {
		return "", fmt.Errorf("%s %w", name, errOutside)
	}
	return resolved, nil
}

func (a atBase) below(directory string) []string {
	return reposerver.Repository{Tree: a.Tree}.Below(directory)
}

func (a atBase) isDir(name string) (bool, error) {
	resolved, err := a.resolve(name)
	if _, isFile := slices.BinarySearch(a.Files(), resolved); err != nil || isFile {
		return false, err
	}
	if len(a.below(resolved)) == 0 {
		return false, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return true, nil
}

func (a atBase) read(name string) ([]byte, error) {
	if _, err := a.isDir(name); err != nil {
		return nil, err
	}
	resolved, _ := a.resolve(name)
	if err := a.prefetch([]string{resolved}); err != nil {
		return nil, err
	}
	content, err := a.ReadFile(resolved, maxInputBytes)
	switch {
	case err == nil:
		return content, nil
	case appsetstatus.FailedWith(err, "").Reason == appsetstatus.ReasonInvalidParameters:
		return nil, fmt.Errorf("%s at the base: %w: %w", name, errNoContent, err)
	default:
		return nil, fmt.Errorf("%s at the base: %w", name, err)
	}
}

func (a atBase) walk(directory string, wanted func(string) bool) (names []string, _ error) {
	resolved, err := a.resolve(directory)
	if err != nil {
		return nil, err
	}
	var needed []string
	for _, file := range a.below(resolved) {
		if name := filepath.Join(directory, strings.TrimPrefix(file, resolved+"/")); wanted(name) {
			names = append(names, name)
			needed = append(needed, file)
		}
	}
	return names, a.prefetch(needed) // Otherwise git would start for each file.
}

func (a atBase) prefetch(files []string) error {
	if (watchedTree{a.Tree, a.base}).Prefetch(a.lifetime, files) != nil {
		return a.failure()
	}
	return nil
}

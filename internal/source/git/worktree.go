package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// WorkingTree returns what dir would hold after everything in it was committed: edits and untracked files are in, and
// ignored files and empty directories are out. dir need not be a repository. Its error wraps argo.ErrNotChecked when a
// submodule is not checked out, or the checkout is sparse.
func WorkingTree(dir string) (Tree, error) {
	root := NewDirectory(nil)
	if err := scanCheckout(context.Background(), root, dir); err != nil {
		return nil, sourceerr.Wrap(printable(dir), err)
	}
	layout, _, err := newLayout(root, DefaultMaxFetchBytes)
	if err != nil {
		return nil, sourceerr.Wrap(printable(dir), err)
	}
	return &checkout{layout: layout, source: onDisk{}}, nil
}

type onDisk struct{}

func (onDisk) prefetch(context.Context, []source) error { return nil }

func (onDisk) read(file source, maxBytes int64) ([]byte, error) {
	if info, err := os.Stat(file.place); err == nil && info.Size() > maxBytes {
		return nil, errFileTooLarge
	}
	return os.ReadFile(file.place)
}

// listFiles has git list the tracked and untracked files, as "TAG MODE HASH STAGE\tPATH" and "? PATH".
func listFiles(ctx context.Context, root string) ([]byte, error) {
	git := localRepository(root).git()
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		// An empty repository lets git apply the directory's .gitignore files.
		empty, err := os.MkdirTemp("", "appsetstatus-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(empty) }()
		if _, err := (gitcmd.Command{Dir: empty}).Output(ctx, "init", "--bare", "--template="); err != nil {
			return nil, err
		}
		git.Env = append(git.Env, "GIT_DIR="+empty)
	}
	return git.Output(ctx, "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard")
}

// scanner fills the nodes of one checkout. Its paths are relative to that checkout's root.
type scanner struct {
	root string
	top  *Node
	// declared are the submodules that a checkout would fill.
	declared []submodule
}

func scanCheckout(ctx context.Context, into *Node, dir string) error {
	root, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(root); err != nil {
		return err
	}
	listed, err := listFiles(ctx, root)
	if err != nil {
		return err
	}
	s := &scanner{root: root, top: into}
	if content, err := os.ReadFile(filepath.Join(root, modulesFile)); err == nil {
		if s.declared, err = parseSubmodules(ctx, content); err != nil {
			return err
		}
	}
	for record := range gitcmd.Records(listed) {
		tag, name, _ := strings.Cut(record, " ")
		var stage string
		if tag != "?" {
			stage, name, _ = strings.Cut(name, "\t")
		}
		if err := s.add(ctx, name, strings.HasPrefix(stage, gitcmd.ModeSubmodule), tag == "S"); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) add(ctx context.Context, name string, isSubmodule, isSkipped bool) error {
	file := filepath.Join(s.root, name)
	info, err := os.Lstat(file)
	isGone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	switch {
	case isGone && isSkipped:
		return fmt.Errorf("%w: the checkout is sparse, and lacks %q", argo.ErrNotChecked, name)
	case isGone:
		return nil
	case err != nil:
		return err
	case info.IsDir() && !isSubmodule:
		return nil // Another repository, a linked worktree, or what took a tracked file's place.
	}
	parent := s.directory(path.Dir(name))
	if parent == nil {
		return nil
	}
	var child *Node
	if info.IsDir() {
		child, err = s.submodule(ctx, parent, name)
	} else {
		child, err = fileNode(parent, file, info.Mode())
	}
	if child != nil {
		parent.Children[path.Base(name)] = child
	}
	return err
}

// directory is nil if a link has taken the place of a tracked directory.
func (s *scanner) directory(name string) *Node {
	if name == "." {
		return s.top
	}
	parent := s.directory(path.Dir(name))
	if parent == nil {
		return nil
	}
	if known := parent.Children[path.Base(name)]; known != nil && known.Children != nil {
		return known
	}
	if info, err := os.Lstat(filepath.Join(s.root, name)); err != nil || !info.IsDir() {
		return nil
	}
	parent.Children[path.Base(name)] = NewDirectory(parent)
	return parent.Children[path.Base(name)]
}

func (s *scanner) submodule(ctx context.Context, parent *Node, name string) (*Node, error) {
	directory := NewDirectory(parent)
	directory.isSubmodule = true
	if !slices.ContainsFunc(s.declared, func(module submodule) bool { return module.path == name }) {
		return directory, nil
	}
	if !isRepository(filepath.Join(s.root, name)) {
		return nil, fmt.Errorf("%w: the submodule %q is not checked out; run git submodule update --init --recursive", argo.ErrNotChecked, name)
	}
	return directory, scanCheckout(ctx, directory, filepath.Join(s.root, name))
}

// fileNode is nil for what Git cannot hold, such as a socket.
func fileNode(parent *Node, file string, mode fs.FileMode) (*Node, error) {
	switch {
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return NewLink(parent, filepath.ToSlash(target)), err
	case mode.IsRegular():
		return &Node{source: source{place: file}}, nil
	default:
		return nil, nil
	}
}

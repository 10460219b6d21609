package git

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	// maxLinkHops is Linux's limit.
	maxLinkHops     = 40
	pathOverhead    = 128
	maxPointerBytes = 1024
)

var (
	errFileTooLarge = errors.New("the file is too large")
	errLinkDangles  = errors.New("is a symbolic link to nothing")
	errLinkEscapes  = errors.New("is a symbolic link that leads out of the repository")
	errLinkLoops    = errors.New("is a symbolic link in a loop")

	pointerPrefix = []byte("version https://git-lfs.github.com/spec/")
)

// source says where a file's content is.
type source struct {
	// place is the directory of the file's commit or, in a working tree, its path on disk.
	place string
	blob  string
}

// node is a directory if it has a map of children, and otherwise a link or a file.
type node struct {
	parent      *node
	children    map[string]*node
	isSubmodule bool
	isLink      bool
	target      string
	source      source
}

func newDirectory(parent *node) *node { return &node{parent: parent, children: map[string]*node{}} }

func newLink(parent *node, target string) *node {
	return &node{parent: parent, isLink: true, target: target}
}

// follow returns the file or directory that a node stands for, resolving each step as the kernel would.
func (n *node) follow(hops *int) (*node, error) {
	if !n.isLink {
		return n, nil
	}
	if *hops++; *hops > maxLinkHops {
		return nil, errLinkLoops
	}
	if path.IsAbs(n.target) {
		return nil, errLinkEscapes
	}
	at := n.parent
	for name := range strings.SplitSeq(n.target, "/") {
		switch {
		case at.children == nil || n.target == "":
			return nil, errLinkDangles
		case name == "" || name == ".":
		case name == ".." && at.parent == nil:
			return nil, errLinkEscapes
		case name == "..":
			at = at.parent
		case at.children[name] == nil:
			return nil, errLinkDangles
		default:
			var err error
			if at, err = at.children[name].follow(hops); err != nil {
				return nil, err
			}
		}
	}
	return at, nil
}

// budget bounds a list of paths: a few trees or links that refer to each other can spell billions.
type budget struct{ spent, limit int64 }

func (b *budget) spend(path string) error {
	if b.spent += int64(len(path)) + pathOverhead; b.spent > b.limit {
		return sourceerr.FetchTooLarge("the list of paths", b.limit)
	}
	return nil
}

// layout is the paths of a checkout, with links followed.
type layout struct {
	directories, files []string
	// ownFiles are the files that are in no submodule.
	ownFiles []string
	contents map[string]content
}

// content has an error for a broken link, which is listed as a file so that a generator that wants it fails.
type content struct {
	source      source
	err         error
	inSubmodule bool
}

func newLayout(root *node, maxBytes int64) (_ *layout, bytes int64, err error) {
	l, budget := &layout{contents: map[string]content{}}, &budget{limit: maxBytes}
	if err := l.add(root, "", false, map[*node]bool{}, budget); err != nil {
		return nil, 0, err
	}
	l.files = slices.Sorted(maps.Keys(l.contents))
	l.ownFiles = slices.DeleteFunc(slices.Clone(l.files), func(file string) bool { return l.contents[file].inSubmodule })
	return l, budget.spent, nil
}

// add lists a directory, unless a link led back to one that is being listed.
func (l *layout) add(directory *node, prefix string, inSubmodule bool, entered map[*node]bool, budget *budget) error {
	if entered[directory] {
		return nil
	}
	entered[directory] = true
	defer delete(entered, directory)
	for _, name := range slices.Sorted(maps.Keys(directory.children)) {
		at := prefix + name
		if err := budget.spend(at); err != nil {
			return err
		}
		switch target, err := directory.children[name].follow(new(int)); {
		case err != nil:
			l.contents[at] = content{err: err, inSubmodule: inSubmodule}
		case target.children == nil:
			l.contents[at] = content{source: target.source, inSubmodule: inSubmodule}
		default:
			l.directories = append(l.directories, at)
			if err := l.add(target, at+"/", inSubmodule || target.isSubmodule, entered, budget); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkout is the Tree of a commit or of a directory on disk.
type checkout struct {
	*layout
	commit string
	source interface {
		prefetch(ctx context.Context, files []source) error
		read(file source, maxBytes int64) ([]byte, error)
	}
}

// Narrow returns a tree of this package as a request wants to see it. [Client.Open] does so itself.
func Narrow(tree Tree, request Request) Tree {
	whole, ok := tree.(*checkout)
	if !ok || !request.SkipSubmoduleFiles {
		return tree
	}
	layout := *whole.layout
	layout.files = layout.ownFiles
	return &checkout{layout: &layout, commit: whole.commit, source: whole.source}
}

func (c *checkout) Commit() string        { return c.commit }
func (c *checkout) Directories() []string { return c.directories }
func (c *checkout) Files() []string       { return c.files }

func (c *checkout) Prefetch(ctx context.Context, paths []string) error {
	files := make([]source, 0, len(paths))
	for _, path := range paths {
		if file, ok := c.contents[path]; ok && file.err == nil {
			files = append(files, file.source)
		}
	}
	if err := c.source.prefetch(ctx, files); err != nil {
		return sourceerr.Wrap("fetching the files of "+c.commit, err)
	}
	return nil
}

func (c *checkout) ReadFile(path string, maxBytes int64) ([]byte, error) {
	unreadable := func(why string) error {
		return appsetstatus.Errorf(appsetstatus.ReasonInvalidParameters, "%s %s", printable(path), why)
	}
	file, ok := c.contents[path]
	if !ok {
		return nil, unreadable("is not a file of the repository")
	}
	if file.err != nil {
		return nil, unreadable(file.err.Error())
	}
	data, err := c.source.read(file.source, maxBytes)
	switch {
	case errors.Is(err, errFileTooLarge):
		return nil, appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%s is larger than %d bytes (--max-git-file-bytes)", printable(path), maxBytes)
	case err != nil:
		return nil, sourceerr.Wrap(printable(path), err)
	case len(data) < maxPointerBytes && bytes.HasPrefix(data, pointerPrefix):
		return nil, unreadable("is a Git LFS pointer, and LFS content is not fetched")
	}
	return data, nil
}

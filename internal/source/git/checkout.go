package git

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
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

// Node is a part of a tree of files. It is a directory if it has a map of children, and otherwise a link or a file.
type Node struct {
	Parent      *Node
	Children    map[string]*Node
	isSubmodule bool
	isLink      bool
	target      string
	source      source
}

// NewDirectory returns an empty directory. The parent of the root is nil.
func NewDirectory(parent *Node) *Node { return &Node{Parent: parent, Children: map[string]*Node{}} }

// NewLink returns a symbolic link.
func NewLink(parent *Node, target string) *Node {
	return &Node{Parent: parent, isLink: true, target: target}
}

// Follow returns the file or directory that a node stands for, resolving each step as the kernel would.
func (n *Node) Follow() (*Node, error) { return n.follow(new(int)) }

func (n *Node) follow(hops *int) (*Node, error) {
	if !n.isLink {
		return n, nil
	}
	if *hops++; *hops > maxLinkHops {
		return nil, errLinkLoops
	}
	if path.IsAbs(n.target) {
		return nil, errLinkEscapes
	}
	at := n.Parent
	for name := range strings.SplitSeq(n.target, "/") {
		switch {
		case at.Children == nil || n.target == "":
			return nil, errLinkDangles
		case name == "" || name == ".":
		case name == ".." && at.Parent == nil:
			return nil, errLinkEscapes
		case name == "..":
			at = at.Parent
		case at.Children[name] == nil:
			return nil, errLinkDangles
		default:
			var err error
			if at, err = at.Children[name].follow(hops); err != nil {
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

func newLayout(root *Node, maxBytes int64) (_ *layout, bytes int64, err error) {
	l, budget := &layout{contents: map[string]content{}}, &budget{limit: maxBytes}
	if err := l.add(root, "", false, map[*Node]bool{}, budget); err != nil {
		return nil, 0, err
	}
	l.files = slices.Sorted(maps.Keys(l.contents))
	l.ownFiles = slices.DeleteFunc(slices.Clone(l.files), func(file string) bool { return l.contents[file].inSubmodule })
	return l, budget.spent, nil
}

// add lists a directory, unless a link led back to one that is being listed.
func (l *layout) add(directory *Node, prefix string, inSubmodule bool, entered map[*Node]bool, budget *budget) error {
	if entered[directory] {
		return nil
	}
	entered[directory] = true
	defer delete(entered, directory)
	for _, name := range slices.Sorted(maps.Keys(directory.Children)) {
		at := prefix + name
		if err := budget.spend(at); err != nil {
			return err
		}
		switch target, err := directory.Children[name].Follow(); {
		case err != nil:
			l.contents[at] = content{err: err, inSubmodule: inSubmodule}
		case target.Children == nil:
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

// checkout is the Tree of a commit, of a directory on disk or of an archive.
type checkout struct {
	*layout
	commit string
	source interface {
		prefetch(ctx context.Context, files []source) error
		read(file source, maxBytes int64) ([]byte, error)
	}
}

// Archive holds the content of files that are in memory.
type Archive map[source][]byte

// NewFile adds a file, and returns its node.
func (a Archive) NewFile(content []byte) *Node {
	file := source{blob: strconv.Itoa(len(a))}
	a[file] = content
	return &Node{source: file}
}

// Tree also returns the memory that its paths take, which must be within maxBytes. As Argo CD does for an artifact, it
// lists the files behind a link, and not the directories.
func (a Archive) Tree(root *Node, commit string, maxBytes int64) (_ Tree, bytes int64, err error) {
	layout, bytes, err := newLayout(root, maxBytes)
	if err != nil {
		return nil, 0, err
	}
	layout.directories = slices.DeleteFunc(layout.directories, func(directory string) bool {
		at := root
		for name := range strings.SplitSeq(directory, "/") {
			if at = at.Children[name]; at.isLink {
				return true
			}
		}
		return false
	})
	return &checkout{layout: layout, commit: commit, source: a}, bytes, nil
}

func (Archive) prefetch(context.Context, []source) error { return nil }

func (a Archive) read(file source, maxBytes int64) ([]byte, error) {
	if int64(len(a[file])) > maxBytes {
		return nil, errFileTooLarge
	}
	return a[file], nil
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

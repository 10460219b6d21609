package git

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	maxSubmodules = 1000
	maxLinkBytes  = 4096
)

var errTooManySubmodules = appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "there are more than %d submodules", maxSubmodules)

// mounts are the commits of a checkout by their directories; the root's is "".
type mounts map[string]*snapshot

// opener reaches the submodules of repositories. R is whatever it needs to know of a parent.
type opener[R any] interface {
	submodulesOf(ctx context.Context, parent *snapshot) ([]submodule, error)
	openSubmodule(ctx context.Context, parent R, module submodule) (R, *snapshot, error)
}

// mount adds the submodules of the commit at a directory, and theirs.
func mount[R any](ctx context.Context, m mounts, directory string, repository R, opener opener[R]) error {
	modules, err := opener.submodulesOf(ctx, m[directory])
	if err != nil {
		return err
	}
	for _, module := range modules {
		if len(m) > maxSubmodules {
			return errTooManySubmodules
		}
		at := path.Join(directory, module.path)
		if m[at] != nil {
			continue
		}
		child, snapshot, err := opener.openSubmodule(ctx, repository, module)
		if err == nil {
			m[at] = snapshot
			err = mount(ctx, m, at, child, opener)
		}
		if err != nil {
			return sourceerr.Wrap(fmt.Sprintf("submodule %q", module.path), err)
		}
	}
	return nil
}

func (m mounts) read(file source, maxBytes int64) ([]byte, error) {
	return m[file.place].blobs.blob(context.Background(), file.blob, maxBytes)
}

func (m mounts) prefetch(ctx context.Context, files []source) error {
	byPlace := map[string][]string{}
	for _, file := range files {
		byPlace[file.place] = append(byPlace[file.place], file.blob)
	}
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		if err := m[place].blobs.prefetch(ctx, byPlace[place]); err != nil {
			return err
		}
	}
	return nil
}

// layout lists the paths under a directory, and says how much memory they take. It refers to no store, so the cache can
// drop either alone.
func (m mounts) layout(ctx context.Context, under string, maxBytes int64) (*layout, int64, error) {
	reader := treeReader{mounts: m, budget: budget{limit: maxBytes}}
	root := NewDirectory(nil)
	if err := reader.fill(ctx, root, ""); err != nil {
		return nil, 0, err
	}
	for name := range strings.FieldsFuncSeq(under, func(r rune) bool { return r == '/' }) {
		if root = root.Children[name]; root == nil {
			root = NewDirectory(nil)
		}
		root.Parent = nil
	}
	return newLayout(root, maxBytes)
}

type treeReader struct {
	mounts mounts
	budget budget
}

// fill gives a directory the entries of the commit that is mounted at place.
func (r *treeReader) fill(ctx context.Context, root *Node, place string) error {
	snapshot := r.mounts[place]
	var links []string
	for _, entry := range snapshot.entries {
		if entry.Mode == gitcmd.ModeLink {
			links = append(links, entry.Hash)
		}
	}
	if err := snapshot.blobs.prefetch(ctx, links); err != nil {
		return err
	}
	directories := map[string]*Node{"": root}
	for _, entry := range snapshot.entries {
		prefix, name := path.Split(entry.Path)
		parent := directories[prefix]
		if parent == nil || slices.Contains([]string{"", ".", "..", ".git"}, strings.ToLower(name)) {
			return sourceerr.Invalid("the commit has an entry %q, which Git would not check out", entry.Path)
		}
		child, err := r.node(ctx, parent, place, entry)
		if err != nil {
			return err
		}
		parent.Children[name] = child
		if entry.Mode == gitcmd.ModeDirectory {
			directories[entry.Path+"/"] = child
		}
	}
	return nil
}

func (r *treeReader) node(ctx context.Context, parent *Node, place string, entry gitcmd.Entry) (*Node, error) {
	at := path.Join(place, entry.Path)
	if err := r.budget.spend(at); err != nil {
		return nil, err
	}
	switch entry.Mode {
	case gitcmd.ModeDirectory:
		return NewDirectory(parent), nil
	case gitcmd.ModeSubmodule:
		directory := NewDirectory(parent)
		directory.isSubmodule = true
		if r.mounts[at] == nil {
			return directory, nil
		}
		return directory, r.fill(ctx, directory, at)
	case gitcmd.ModeLink:
		target, err := r.mounts[place].blobs.blob(ctx, entry.Hash, maxLinkBytes)
		if err != nil {
			return nil, sourceerr.Wrap(fmt.Sprintf("the link %q", at), err)
		}
		return NewLink(parent, string(target)), r.budget.spend(string(target))
	default:
		return &Node{source: source{place: place, blob: entry.Hash}}, nil
	}
}

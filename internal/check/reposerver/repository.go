package reposerver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check/chart"
)

const maxFileBytes = 64 << 20

// Tree is the part of a Git tree that rendering needs. Those of one revision must be equal.
type Tree interface {
	Files() []string
	Prefetch(ctx context.Context, paths []string) error
	ReadFile(path string, maxBytes int64) ([]byte, error)
}

// Repository is the files at a revision.
type Repository struct {
	Tree
	// Root is the absolute directory of a checkout under review, and otherwise empty.
	Root string
	// Revision returns ARGOCD_APP_REVISION.
	Revision func() string
}

// archive is the [Tree] of a chart.
type archive struct {
	content chart.Files
	names   []string
}

func unpack(found chart.Chart) (Repository, error) {
	files, err := chart.Unpack(found.Archive)
	return Repository{Tree: &archive{files, slices.Sorted(maps.Keys(files))}, Revision: func() string { return found.Revision }}, err
}

func (a *archive) Files() []string                               { return a.names }
func (a *archive) Prefetch(context.Context, []string) error      { return nil }
func (a *archive) ReadFile(name string, _ int64) ([]byte, error) { return a.content[name], nil }

func (r Repository) isFile(name string) bool {
	_, found := slices.BinarySearch(r.Files(), name)
	return found
}

func (r Repository) isDir(name string) bool { return name == "." || len(r.Below(name)) > 0 }

// Below returns the files in a directory, at any depth.
func (r Repository) Below(directory string) []string {
	if directory == "." {
		return r.Files()
	}
	start, _ := slices.BinarySearch(r.Files(), directory+"/")
	end, _ := slices.BinarySearch(r.Files(), directory+"0") // The character after the slash.
	return r.Files()[start:end:end]
}

// in returns the files that lie right in a directory.
func (r Repository) in(directory string) []string {
	return slices.DeleteFunc(slices.Clone(r.Below(directory)), func(name string) bool { return path.Dir(name) != directory })
}

// onDisk returns the absolute path of a file of a checkout under review, and otherwise nothing.
func (r Repository) onDisk(name string) string {
	if r.Root == "" {
		return ""
	}
	return filepath.Join(r.Root, filepath.FromSlash(name))
}

// resolve takes a path that starts with a slash to start at the root of the repository.
func resolve(directory, name string) string {
	if path.IsAbs(name) {
		directory = "."
	}
	return path.Join(directory, name)
}

// relativeTo takes a path below the directory.
func relativeTo(directory, name string) string { return strings.TrimPrefix(name, directory+"/") }

// read notes the file as one that the manifests depend on, also if it is missing.
func (r *rendering) read(from Repository, name string) ([]byte, error) {
	r.note(from, name)
	switch {
	case !fs.ValidPath(name):
		return nil, failure("", "%s is outside the repository", name)
	case !from.isFile(name):
		return nil, failure("", "%s: no such file in the repository", name)
	}
	if err := from.Prefetch(r.ctx, []string{name}); err != nil {
		return nil, err
	}
	return from.ReadFile(name, maxFileBytes)
}

func (r *rendering) note(from Repository, name string) {
	if from.Root != "" {
		r.output.Read = append(r.output.Read, from.onDisk(name))
	}
}

// readAll returns the files below a directory.
func (r *rendering) readAll(from Repository, directory string) (chart.Files, error) {
	files := chart.Files{}
	err := from.Prefetch(r.ctx, from.Below(directory))
	for _, name := range from.Below(directory) {
		if err == nil {
			files[relativeTo(directory, name)], err = r.read(from, name)
		}
	}
	return files, err
}

// remember keeps the error of a file that exists but cannot be read here. A tool would take that file for missing.
func (r *rendering) remember(err error) {
	if _, isFailure := errors.AsType[*Failure](err); !isFailure {
		r.unreadable = cmp.Or(r.unreadable, err)
	}
}

package git

import (
	"context"
	"time"
)

// Reader opens repositories.
type Reader interface {
	// Open returns the files at a revision. Its error holds an *appsetstatus.Error or argo.ErrNotChecked.
	Open(ctx context.Context, request Request) (Tree, error)
}

// Request names a revision of a repository, and who asks for it.
type Request struct {
	URL string
	// Chart is the name of one in a Helm repository or a registry.
	Chart string
	// Revision is a branch, a tag, a full ref or a commit; empty and HEAD are the default branch.
	Revision string
	// TagPrefix narrows a range of versions to the tags that start with it.
	TagPrefix string
	// Project selects credentials and signature policies. It is empty when the set's project is templated.
	Project string
	// SignedFor, if set, is the project whose signature policy applies instead, unless it does not exist.
	SignedFor string
	// Namespace is the set's. Unless it is empty or Argo CD's own, the project's Secrets apply only if the project's
	// sourceNamespaces admits it.
	Namespace string
	// SkipSubmoduleFiles leaves what submodules hold out of Files, as a pathspec does. Their directories stay.
	SkipSubmoduleFiles bool
	// ListedAfter rules out a cached listing of refs that was asked for before it.
	ListedAfter time.Time
}

// Tree is what a checkout would hold, with submodules and symlinks followed. It is safe for concurrent use, and its
// lists are shared and must not be changed. Paths are relative and separated by slashes.
type Tree interface {
	// Commit is empty for a working tree.
	Commit() string
	// Directories lists them depth-first in lexical order, hidden ones too, without the root.
	Directories() []string
	// Files lists them sorted by path.
	Files() []string
	// Prefetch gets the content of files in one request, and must come before ReadFile is called for them. Its error
	// holds an *appsetstatus.Error. What is wrong with one file is left for ReadFile to report.
	Prefetch(ctx context.Context, paths []string) error
	// ReadFile fails with an *appsetstatus.Error for an LFS pointer, a link that leads nowhere or out of the
	// repository, and a file of more than maxBytes.
	ReadFile(path string, maxBytes int64) ([]byte, error)
}

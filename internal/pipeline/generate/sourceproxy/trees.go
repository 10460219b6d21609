package sourceproxy

import (
	"context"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

// Files are read ahead, up to whichever of these comes first.
const (
	batchFiles = 256
	batchBytes = 1 << 20
)

// openTree asks for a commit, and names the tree in later questions.
type openTree struct {
	Kind    generate.Kind
	Request git.Request
}

func (q openTree) ask(ctx context.Context, h *Host) (any, error) {
	reader := h.sources.Git
	if q.Kind == generate.KindOCI {
		reader = h.sources.OCI
	}
	if reader == nil {
		return nil, notChecked(q.Kind)
	}
	request := q.Request
	request.ListedAfter = h.readAfter
	opened, err := reader.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	h.trees[q] = opened
	h.unsteady = h.unsteady || opened.Commit() == ""
	return opened.Commit(), nil
}

type prefetch struct {
	Tree  openTree
	Paths []string
}

func (q prefetch) ask(ctx context.Context, h *Host) (any, error) {
	err := h.trees[q.Tree].Prefetch(ctx, q.Paths)
	h.unsteady = h.unsteady || err != nil
	return nil, err
}

type listPaths struct {
	Tree  openTree
	Query generate.PathQuery
}

func (q listPaths) answer(h *Host) *worker.Answer {
	var paths []string
	for _, path := range q.Query.All(h.trees[q.Tree]) {
		if strings.HasPrefix(path, q.Query.Prefix) {
			paths = append(paths, path)
		}
	}
	return &worker.Answer{Value: paths}
}

// readFiles is answered with at least the first.
type readFiles struct {
	Tree     openTree
	Paths    []string
	MaxBytes int64
}

type file struct {
	Data []byte
	Err  *wire.Error
}

func (q readFiles) answer(h *Host) *worker.Answer {
	var files []file
	for bytes := 0; len(files) < len(q.Paths) && bytes < batchBytes; {
		data, err := h.trees[q.Tree].ReadFile(q.Paths[len(files)], q.MaxBytes)
		h.unsteady = h.unsteady || err != nil
		files = append(files, file{Data: data, Err: wire.FromError(err)})
		bytes += len(data)
	}
	return &worker.Answer{Value: files, Items: len(files)}
}

// trees is a worker's git.Reader.
type trees struct {
	parent *worker.Parent
	kind   generate.Kind
}

func (t trees) Open(_ context.Context, request git.Request) (git.Tree, error) {
	name := openTree{Kind: t.kind, Request: request}
	commit, err := ask[string](t.parent, name)
	if err != nil {
		return nil, err
	}
	return &tree{parent: t.parent, name: name, commit: commit}, nil
}

// tree is for the task's goroutine alone.
type tree struct {
	parent *worker.Parent
	name   openTree
	commit string
	// expected are the prefetched paths that were not read yet, and ahead has the content of the first of them.
	expected []string
	ahead    []file
}

func (t *tree) Commit() string { return t.commit }

func (t *tree) Directories() []string { return t.List(generate.PathQuery{Directories: true}) }

func (t *tree) Files() []string { return t.List(generate.PathQuery{}) }

func (t *tree) List(query generate.PathQuery) []string {
	return t.parent.Ask(listPaths{Tree: t.name, Query: query}).([]string)
}

func (t *tree) Prefetch(_ context.Context, paths []string) error {
	t.expected = slices.Clone(paths)
	t.ahead = nil
	_, err := ask[any](t.parent, prefetch{Tree: t.name, Paths: paths})
	return err
}

func (t *tree) ReadFile(path string, maxBytes int64) ([]byte, error) {
	if len(t.expected) == 0 || t.expected[0] != path {
		t.expected = []string{path}
		t.ahead = nil
	}
	if len(t.ahead) == 0 {
		t.ahead = t.parent.Ask(readFiles{Tree: t.name, Paths: t.expected[:min(len(t.expected), batchFiles)], MaxBytes: maxBytes}).([]file)
	}
	next := t.ahead[0]
	t.expected = t.expected[1:]
	t.ahead = t.ahead[1:]
	return next.Data, next.Err.Err()
}

package syncer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// repositories reads sources that are plain directories.
type repositories struct {
	*git.Client
	mirrors map[string]string
}

// open returns a source with its files at a commit, or without one at what its revision stands for now.
func (r repositories) open(ctx context.Context, raw json.RawMessage, commit string) (from argo.Source, tree git.Tree, err error) {
	if err = json.Unmarshal(raw, &from); err == nil {
		request := git.Request{URL: cmp.Or(r.mirrors[from.RepoURL], from.RepoURL), Revision: cmp.Or(commit, from.TargetRevision), ListedAfter: time.Now()}
		tree, err = r.Open(ctx, request)
	}
	return from, tree, err
}

// resolve returns the commit that a source's revision stands for now.
func (r repositories) resolve(ctx context.Context, raw json.RawMessage) (string, error) {
	_, tree, err := r.open(ctx, raw, "")
	if err != nil {
		return "", err
	}
	return tree.Commit(), nil
}

// manifests returns the objects that a source holds at a commit.
func (r repositories) manifests(ctx context.Context, raw json.RawMessage, commit string) (objects []*unstructured.Unstructured, _ error) {
	from, tree, err := r.open(ctx, raw, commit)
	if err != nil {
		return nil, err
	}
	directory := path.Clean(from.Path)
	if directory != "." && !slices.Contains(tree.Directories(), directory) {
		return nil, fmt.Errorf("path %q: directory not found", from.Path)
	}
	files := slices.DeleteFunc(slices.Clone(tree.Files()), func(file string) bool {
		return path.Dir(file) != directory || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file))
	})
	if err := tree.Prefetch(ctx, files); err != nil {
		return nil, err
	}
	for _, file := range files {
		content, readErr := tree.ReadFile(file, git.DefaultMaxFetchBytes)
		found, err := kube.SplitYAML(content)
		if err := cmp.Or(readErr, err); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

package syncer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
)

// repositories reads sources from small, public Git repositories.
type repositories struct {
	mirrors map[string]string
	// commits maps a hash to its *commit.
	commits sync.Map
}

// resolve returns the commit that a source's revision stands for now.
func (r *repositories) resolve(ctx context.Context, raw json.RawMessage) (string, error) {
	var from source
	if err := json.Unmarshal(raw, &from); err != nil {
		return "", err
	}
	commit, err := r.fetch(ctx, from.RepoURL, from.revision())
	if err != nil {
		return "", err
	}
	return commit.hash, nil
}

// manifests returns the objects that a source holds at a commit.
func (r *repositories) manifests(ctx context.Context, raw json.RawMessage, hash string) ([]*unstructured.Unstructured, error) {
	var from source
	if err := json.Unmarshal(raw, &from); err != nil {
		return nil, err
	}
	commit, err := r.fetch(ctx, from.RepoURL, hash)
	if err != nil {
		return nil, err
	}
	return readManifests(commit, from)
}

type commit struct {
	hash  string
	files map[string][]byte
}

func (r *repositories) fetch(ctx context.Context, url, revision string) (*commit, error) {
	url = cmp.Or(r.mirrors[url], url)
	if known, ok := r.commits.Load(revision); ok {
		return known.(*commit), nil
	}
	dir, err := os.MkdirTemp("", "syncer-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	git := gitcmd.Command{Dir: dir, Protocols: []string{"http", "https"}}
	// Applications are refreshed far more often than their branches move.
	refs, err := git.Line(ctx, "-c", "protocol.version=0", "ls-remote", "--", url)
	if err != nil {
		return nil, fmt.Errorf("cannot read the repository: %w", err)
	}
	for line := range strings.Lines(refs) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if known, ok := r.commits.Load(hash); ok && strings.TrimPrefix(name, "refs/heads/") == revision {
			return known.(*commit), nil
		}
	}
	if _, err := git.Output(ctx, "clone", "--quiet", "--mirror", "--template=", "--", url, "."); err != nil {
		return nil, fmt.Errorf("cannot read the repository: %w", err)
	}
	found, err := readCommit(ctx, git, revision)
	if err != nil {
		return nil, fmt.Errorf("revision %q: %w", revision, err)
	}
	r.commits.Store(found.hash, found)
	return found, nil
}

func readCommit(ctx context.Context, git gitcmd.Command, revision string) (*commit, error) {
	hash, err := git.Line(ctx, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return nil, err
	}
	entries, err := git.Entries(ctx, hash)
	if err != nil {
		return nil, err
	}
	var paths, hashes []string
	for _, entry := range entries {
		if entry.Mode != gitcmd.ModeDirectory && entry.Mode != gitcmd.ModeSubmodule {
			paths = append(paths, entry.Path)
			hashes = append(hashes, entry.Hash)
		}
	}
	blobs, err := git.Objects(ctx, hashes)
	found := &commit{hash: hash, files: map[string][]byte{}}
	for i, blob := range blobs {
		found.files[paths[i]] = blob.Content
	}
	return found, err
}

func readManifests(commit *commit, from source) ([]*unstructured.Unstructured, error) {
	prefix := strings.TrimPrefix(path.Clean(from.Path)+"/", "./")
	exists := prefix == ""
	var objects []*unstructured.Unstructured
	for _, file := range slices.Sorted(maps.Keys(commit.files)) {
		name, inside := strings.CutPrefix(file, prefix)
		exists = exists || inside
		if !inside || strings.Contains(name, "/") || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
			continue
		}
		found, err := kube.SplitYAML(commit.files[file])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		objects = append(objects, found...)
	}
	if !exists {
		return nil, fmt.Errorf("path %q: directory not found", from.Path)
	}
	return objects, nil
}

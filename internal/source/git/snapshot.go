package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	modulesFile     = ".gitmodules"
	maxModulesBytes = 1 << 20
)

// snapshot is one commit of one repository.
type snapshot struct {
	// key is its place in the cache.
	key string
	// tag is empty unless an annotated tag was asked for.
	tag, commit string
	entries     []gitcmd.Entry
	// signable holds the tag and the commit by their hashes, and the commit's ancestors if a policy needs them.
	signable map[string][]byte
	blobs    store
}

type submodule struct {
	name, path, url, commit string
}

// readSnapshot reads the commit or tag that has a hash, and the commits of history.
func readSnapshot(ctx context.Context, git gitcmd.Command, hash string, history []string) (*snapshot, error) {
	objects, err := git.Objects(ctx, append([]string{hash, hash + "^{commit}"}, history...))
	if err != nil {
		return nil, bounded(err, "the history", git.MaxOutput)
	}
	s := &snapshot{commit: objects[1].Hash, signable: map[string][]byte{}}
	if objects[0].Type == "tag" {
		s.tag = hash
	}
	for _, object := range objects {
		s.signable[object.Hash] = object.Content
	}
	if s.entries, err = git.Entries(ctx, s.commit); err != nil {
		return nil, bounded(fmt.Errorf("the commit's directories cannot all be read: %w", err), "the list of paths", git.MaxOutput)
	}
	return s, nil
}

func (s *snapshot) bytes() (bytes int64) {
	for _, entry := range s.entries {
		bytes += int64(len(entry.Path)) + pathOverhead
	}
	for _, content := range s.signable {
		bytes += int64(len(content)) + pathOverhead
	}
	return bytes
}

func isFile(entry gitcmd.Entry) bool { return strings.HasPrefix(entry.Mode, "100") }

// submodules is read on demand, so that a broken .gitmodules matters only where submodules are wanted.
func (s *snapshot) submodules(ctx context.Context) ([]submodule, error) {
	var declaration string
	pinned := map[string]string{}
	for _, entry := range s.entries {
		if entry.Mode == gitcmd.ModeSubmodule {
			pinned[entry.Path] = entry.Hash
		} else if entry.Path == modulesFile && isFile(entry) {
			declaration = entry.Hash
		}
	}
	if declaration == "" || len(pinned) == 0 {
		return nil, nil
	}
	content, err := s.blobs.blob(ctx, declaration, maxModulesBytes)
	if err != nil {
		return nil, sourceerr.Wrap(modulesFile, err)
	}
	declared, err := parseSubmodules(ctx, content)
	for i := range declared {
		declared[i].commit = pinned[declared[i].path]
	}
	return slices.DeleteFunc(declared, func(module submodule) bool { return module.commit == "" }), err
}

// parseSubmodules returns those that a checkout would fill, without their commits.
func parseSubmodules(ctx context.Context, content []byte) (modules []submodule, err error) {
	git := gitcmd.Command{Dir: "/", Stdin: bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))), MaxOutput: 4 * maxModulesBytes}
	output, err := git.Output(ctx, "config", "--file", "-", "--no-includes", "--list", "-z")
	if failure, ok := errors.AsType[*gitcmd.Error](err); ok && failure.Exit.Exited() {
		return nil, sourceerr.Invalid("%s is malformed", modulesFile)
	} else if err != nil {
		return nil, err
	}
	var keysOfPaths []string
	values := map[string]string{}
	for record := range gitcmd.Records(output) {
		key, value, _ := strings.Cut(record, "\n")
		if _, seen := values[key]; !seen && strings.HasPrefix(key, "submodule.") && strings.HasSuffix(key, ".path") {
			keysOfPaths = append(keysOfPaths, key)
		}
		values[key] = value
	}
	for _, key := range keysOfPaths {
		if section := strings.TrimSuffix(key, ".path"); values[section+".update"] != "none" {
			modules = append(modules, submodule{name: strings.TrimPrefix(section, "submodule."), path: path.Clean(values[key]), url: values[section+".url"]})
		}
	}
	if len(modules) > maxSubmodules {
		return nil, errTooManySubmodules
	}
	return modules, nil
}

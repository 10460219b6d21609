package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/examples"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

// ExampleRepository is the name under which [PushExamples] serves the repository of the examples.
const ExampleRepository = "platform"

// PushExamples makes examples/repo the branch main, and each directory of examples/releases a tag. Each also gets a
// full version, v0.1.0 for the branch and v1.0.0 for v1. A set with releases can use those under [examples.RepoURL],
// since the controller does not resolve them.
func PushExamples(git *gitserver.Server) error {
	head, err := pushExample(git, "repo", gitserver.DefaultBranch)
	if err != nil {
		return err
	}
	if err := git.SetRef(ExampleRepository, "refs/tags/v0.1.0", head); err != nil {
		return err
	}
	releases, err := examples.Files.ReadDir("releases")
	if err != nil {
		return err
	}
	for _, release := range releases {
		commit, err := pushExample(git, "releases/"+release.Name(), "releases")
		if err != nil {
			return err
		}
		for _, tag := range []string{release.Name(), release.Name() + ".0.0"} {
			if err := git.SetRef(ExampleRepository, "refs/tags/"+tag, commit); err != nil {
				return err
			}
		}
	}
	return nil
}

func pushExample(git *gitserver.Server, dir, branch string) (commit string, err error) {
	files, err := readExamples(dir)
	if err != nil {
		return "", err
	}
	return git.Commit(ExampleRepository, branch, files)
}

// ApplyExampleSets applies those of examples/sets, which then read the repository at a URL.
func ApplyExampleSets(ctx context.Context, c client.Client, namespace, repoURL string) error {
	files, err := readExamples("sets")
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := ApplyYAML(ctx, c, namespace, strings.ReplaceAll(string(content), examples.RepoURL, repoURL)); err != nil {
			return fmt.Errorf("examples/sets/%s: %w", name, err)
		}
	}
	return nil
}

// readExamples returns the files below a directory of examples/, by their path within it.
func readExamples(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(examples.Files, dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, dir+"/")], err = examples.Files.ReadFile(path)
		}
		return err
	})
	return files, err
}

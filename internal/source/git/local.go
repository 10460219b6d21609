package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// ErrNoRepository is wrapped when a directory is in no Git repository.
var ErrNoRepository = errors.New("not in a Git repository")

// localRepository is the root of a checkout, or a bare repository.
type localRepository string

// isRepository does not ask git, so that inputs outside a repository can be checked without it.
func isRepository(dir string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	isBare := has("HEAD") && has("objects") && has("refs")
	return isBare || has(".git")
}

// git never fetches, not even what a partial clone lacks.
func (r localRepository) git() gitcmd.Command {
	// The work tree is named because that of a removed submodule no longer exists.
	env := []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(string(r)), "GIT_WORK_TREE=" + string(r)}
	return gitcmd.Command{Dir: string(r), AsUser: true, Env: env}
}

// repositoryAround also returns the path of dir in the repository, which is empty for its root.
func repositoryAround(dir string) (_ localRepository, under string, err error) {
	at, err := filepath.Abs(dir)
	if err != nil {
		return "", "", err
	}
	if _, err := os.Stat(at); err != nil {
		return "", "", err
	}
	for ; !isRepository(at); at = filepath.Dir(at) {
		if filepath.Dir(at) == at {
			return "", "", fmt.Errorf("%s is %w", dir, ErrNoRepository)
		}
		under = filepath.Base(at) + "/" + under
	}
	return localRepository(at), under, nil
}

// Remotes returns the root of the checkout that holds dir, and the URLs of its remotes, sorted. They may hold
// credentials. Outside a repository its error wraps ErrNoRepository.
func Remotes(dir string) (root string, urls []string, err error) {
	repository, _, err := repositoryAround(dir)
	if err != nil {
		return "", nil, err
	}
	// The first has the URLs after url.<base>.insteadOf, and the second before.
	expanded, err := repository.git().Output(context.Background(), "remote", "--verbose")
	if err != nil {
		return "", nil, sourceerr.Wrap(printable(string(repository)), err)
	}
	written, err := repository.git().Output(context.Background(), "config", "--list", "-z")
	if err != nil {
		return "", nil, sourceerr.Wrap(printable(string(repository)), err)
	}
	found := map[string]bool{}
	for line := range strings.Lines(string(expanded)) {
		_, rest, _ := strings.Cut(line, "\t")
		if url, _, ok := strings.Cut(rest, " (fetch)"); ok {
			found[url] = true
		}
	}
	for record := range gitcmd.Records(written) {
		if key, url, _ := strings.Cut(record, "\n"); strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".url") {
			found[url] = true
		}
	}
	return string(repository), slices.Sorted(maps.Keys(found)), nil
}

// LocalRevision returns what dir held at a revision of its repository, such as origin/main or HEAD~1. Its error wraps
// argo.ErrNotChecked when a submodule's commit is not on disk.
func LocalRevision(dir, revision string) (Tree, error) {
	tree, err := localRevision(context.Background(), dir, cmp.Or(revision, "HEAD"))
	if err != nil {
		return nil, sourceerr.Wrap(fmt.Sprintf("%s at %q", printable(dir), revision), err)
	}
	return tree, nil
}

func localRevision(ctx context.Context, dir, revision string) (Tree, error) {
	repository, under, err := repositoryAround(dir)
	if err != nil {
		return nil, err
	}
	// To Git these mean an option, the reflog, a path or a negation. No server would understand them.
	if strings.Contains(revision, "@{") || strings.Contains(revision, ":") || strings.IndexAny(revision, "-^") == 0 {
		return nil, sourceerr.Invalid("give a branch, a tag or a commit, with ~ or ^ if needed")
	}
	top, err := repository.snapshot(ctx, revision)
	if err != nil {
		return nil, err
	}
	mounted := mounts{"": top}
	if err := mount(ctx, mounted, "", repository, localOpener{}); err != nil {
		return nil, err
	}
	layout, _, err := mounted.layout(ctx, under, DefaultMaxFetchBytes)
	if err != nil {
		return nil, err
	}
	return &checkout{layout: layout, commit: top.commit, source: mounted}, nil
}

func (r localRepository) snapshot(ctx context.Context, revision string) (*snapshot, error) {
	git := r.git()
	git.MaxOutput = DefaultMaxFetchBytes
	commit, err := git.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if failure, ok := errors.AsType[*gitcmd.Error](err); ok && failure.Exit.ExitCode() == 1 {
		return nil, sourceerr.Unavailable("the revision is not in the local repository; fetch it first")
	} else if err != nil {
		return nil, err
	}
	snapshot, err := readSnapshot(ctx, git, commit, nil)
	if err != nil {
		return nil, err
	}
	snapshot.blobs = store{source: r, cache: cache.New(cache.Options{MaxBytes: 2 * DefaultMaxFetchBytes})}
	return snapshot, nil
}

func (r localRepository) withBlobs(ctx context.Context, wanted func() []string, use blobUser) error {
	blobs, err := describeEach(ctx, r.git(), wanted())
	if err != nil {
		return sourceerr.From(fmt.Errorf("a file is not on disk, as in a partial clone: %w", err))
	}
	return use(ctx, r.git(), blobs)
}

type localOpener struct{}

func (localOpener) submodulesOf(ctx context.Context, parent *snapshot) ([]submodule, error) {
	return parent.submodules(ctx)
}

func (localOpener) openSubmodule(ctx context.Context, parent localRepository, module submodule) (localRepository, *snapshot, error) {
	gitDir, err := parent.git().Line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", nil, err
	}
	// The second place still has a submodule that was since moved or removed.
	for _, dir := range []string{filepath.Join(string(parent), filepath.Clean("/"+module.path)), filepath.Join(gitDir, "modules", filepath.Clean("/"+module.name))} {
		if !isRepository(dir) {
			continue
		}
		if snapshot, err := localRepository(dir).snapshot(ctx, module.commit); err == nil {
			return localRepository(dir), snapshot, nil
		}
	}
	return "", nil, fmt.Errorf("%w: its commit %s is not on disk; run git submodule update --init --recursive", argo.ErrNotChecked, module.commit)
}

func openLocalPath(ctx context.Context, request Request, policy *policy) (Tree, error) {
	if policy != nil {
		return nil, sourceerr.Unauthorized("the project demands signatures, which are not checked for a local path")
	}
	if !isRepository(localPath(request.URL)) {
		return nil, sourceerr.Invalid("it is neither an http, https or ssh URL nor the root of a local repository")
	}
	return localRevision(ctx, localPath(request.URL), request.Revision)
}

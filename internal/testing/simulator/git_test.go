package simulator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

type gitServer struct {
	world   *world
	commits []*commit
	delay   time.Duration
	down    bool
}

// commit is a git.Tree.
type commit struct {
	number int
	at     time.Time
	files  map[string]file
}

func (g *gitServer) head() *commit { return g.commits[len(g.commits)-1] }

func (g *gitServer) commit(files map[string]file) {
	g.world.note("commit %d: %v", len(g.commits), files)
	g.commits = append(g.commits, &commit{len(g.commits), g.world.now, files})
}

func (g *gitServer) change(edit func(files map[string]file)) {
	files := maps.Clone(g.head().files)
	edit(files)
	g.commit(files)
}

func (c *commit) Commit() string        { return strconv.Itoa(c.number) }
func (c *commit) Directories() []string { return nil }

func (c *commit) Files() (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		paths = append(paths, name+".json")
	}
	return paths
}

func (c *commit) Prefetch(context.Context, []string) error { return nil }

func (c *commit) ReadFile(path string, _ int64) ([]byte, error) {
	name := strings.TrimSuffix(path, ".json")
	return c.files[name].content(name), nil
}

// gitClient caches its listing of refs, as the real one does.
type gitClient struct {
	server   *gitServer
	listed   *commit
	listedAt time.Time
	// answersAt is when the server answers the last request.
	answersAt time.Time
}

func (c *gitClient) Open(ctx context.Context, request git.Request) (git.Tree, error) {
	g, w := c.server, c.server.world
	w.running.reading.wish = w.api.wishes[request.Revision]
	w.pause()
	if c.listed == nil || c.listedAt.Before(request.ListedAfter) || w.Since(c.listedAt) > git.DefaultMaxListingAge {
		head, askedAt, answersAt := g.head(), w.now, w.now.Add(g.delay)
		c.answersAt = answersAt
		w.pauseUntil(func() bool { return ctx.Err() != nil || g.delay == 0 || !w.now.Before(answersAt) })
		if g.down || ctx.Err() != nil {
			return nil, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "connection refused")
		}
		c.listed = head
		c.listedAt = askedAt
	}
	w.running.reading.commit = c.listed
	return c.listed, nil
}

// Resolve is about the repository that Applications deploy from, which is another than the generators read.
func (c *gitClient) Resolve(context.Context, git.Request) (git.Resolution, error) {
	w := c.server.world
	head := strconv.Itoa(w.argo.head())
	if w.pause(); w.argo.unreachable {
		return git.Resolution{}, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "connection refused")
	}
	return git.Resolution{Pin: head, Revision: head, Ref: "refs/heads/main", Default: true}, nil
}

func (c *gitClient) Describe(context.Context, git.Request) (*git.Commit, error) {
	return nil, errors.ErrUnsupported
}

func (c *gitClient) Log(context.Context, git.Request) ([]git.LogEntry, error) {
	return nil, errors.ErrUnsupported
}

package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	// exactBatches is how often a clone asks for just the files that are wanted. Then it asks once for all of their
	// kind, or a thousand sets that each read a file of their own would cost a thousand requests, or git processes.
	exactBatches    = 2
	maxSimilarFiles = 10000
)

// clone is a bare repository with one commit, and with those of its files that were asked for. Since no other commit
// ever enters it, it needs no refs, locks or garbage collection.
type clone struct {
	client *Client
	remote *remote
	// wants are hashes or refspecs.
	wants []string
	// depth is how many commits of their history it has, or 0 for all.
	depth int

	// turn guards the rest.
	turn *semaphore.Weighted
	// dir is empty while the clone is not on disk.
	dir    string
	commit string
	// fetches counts the batches that it lacked files of, and reads the others.
	fetches, reads int
}

func (c *Client) newClone(remote *remote, depth int, wants ...string) *clone {
	return &clone{client: c, remote: remote, wants: wants, depth: depth, turn: semaphore.NewWeighted(1)}
}

// hold runs work while it alone has the clone.
func (c *clone) hold(ctx context.Context, work func() error) error {
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return sourceerr.Unavailable("another fetch of the commit did not end in time")
	}
	defer c.turn.Release(1)
	defer c.client.disk.keep(c)
	if err := work(); err != nil {
		if _, ok := errors.AsType[refusalError](err); ok {
			return err
		}
		return c.client.disk.explain(err)
	}
	return nil
}

func (c *clone) discard() {
	_ = os.RemoveAll(c.dir) // The next start tries again.
	c.dir = ""
}

// download replaces what is on disk, and describes the objects that came. A server may ignore the filter.
func (c *clone) download(ctx context.Context, filtered bool) (objects []gitcmd.Object, err error) {
	dir, err := c.client.disk.newDirectory()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = cmp.Or(c.client.disk.checkFull(err), err)
			_ = os.RemoveAll(dir)
		}
	}()
	git := c.client.gitIn(dir)
	if _, err := git.Output(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1"); err != nil {
		return nil, err
	}
	var options []string
	if c.depth > 0 {
		options = append(options, "--depth="+strconv.Itoa(c.depth))
	}
	if err := c.fetch(ctx, dir, filtered, c.wants, options...); err != nil {
		return nil, err
	}
	limit := c.client.options.MaxFetchBytes
	if objects, err = git.DescribeAll(ctx); err != nil {
		return nil, bounded(err, "the list of objects", limit)
	}
	if slices.ContainsFunc(objects, func(object gitcmd.Object) bool { return object.Size > limit }) {
		return nil, sourceerr.FetchTooLarge("an unpacked object", limit)
	}
	c.discard()
	c.dir = dir
	return objects, nil
}

func (c *clone) fetch(ctx context.Context, dir string, filtered bool, wants []string, options ...string) error {
	started := time.Now()
	err := c.client.runRemote(ctx, "fetch", c.remote, dir, func(ctx context.Context, git gitcmd.Command) error {
		git.Stdin = gitcmd.Lines(wants)
		git.Settings = append(git.Settings,
			gitcmd.Setting{Key: "fetch.unpackLimit", Value: "1"}, gitcmd.Setting{Key: "fetch.negotiationAlgorithm", Value: "noop"})
		if filtered {
			// Only this command knows that the clone is partial, so no other fetches what it misses.
			git.Settings = append(git.Settings,
				gitcmd.Setting{Key: "remote." + origin + ".promisor", Value: "true"},
				gitcmd.Setting{Key: "remote." + origin + ".partialCloneFilter", Value: "blob:none"})
			options = append(options, "--filter=blob:none")
		}
		fetch := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin"}
		return git.Run(ctx, io.Discard, slices.Concat(fetch, options, []string{origin})...)
	})
	if _, final := errors.AsType[finalError](err); err != nil && !final && sourceerr.From(err).Reason == appsetstatus.ReasonSourceUnavailable {
		return refusalError{err, started}
	}
	return err
}

// withBlobs implements blobSource. It starts afresh once if the clone has been damaged or wiped.
func (c *clone) withBlobs(ctx context.Context, wanted func() []string, use blobUser) error {
	waiting, cancel := context.WithTimeout(ctx, 2*c.client.options.Timeout)
	defer cancel()
	return c.hold(waiting, func() error {
		hashes := wanted()
		if len(hashes) == 0 {
			return nil
		}
		attempt := func() error {
			blobs, err := c.obtain(ctx, hashes)
			if err != nil {
				return err
			}
			return use(ctx, c.client.gitIn(c.dir), blobs)
		}
		err := attempt()
		if _, explained := errors.AsType[*appsetstatus.Error](err); err != nil && !explained && ctx.Err() == nil {
			c.discard()
			return attempt()
		}
		return err
	})
}

// obtain fetches those of the blobs that the clone lacks, and describes them all, with any that came along.
func (c *clone) obtain(ctx context.Context, hashes []string) ([]gitcmd.Object, error) {
	if c.dir == "" {
		if _, err := c.download(ctx, true); err != nil {
			return nil, err
		}
	}
	blobs, err := c.client.gitIn(c.dir).Describe(ctx, hashes)
	if err != nil {
		return nil, err
	}
	if len(blobs) == len(hashes) {
		c.reads++
		if similar := c.blobsWithSameExtension(ctx, c.reads, hashes); similar != nil {
			return c.client.gitIn(c.dir).Describe(ctx, similar)
		}
		return blobs, nil
	}
	c.fetches++
	if similar := c.blobsWithSameExtension(ctx, c.fetches, hashes); similar != nil && c.fetch(ctx, c.dir, true, similar) == nil {
		return describeEach(ctx, c.client.gitIn(c.dir), similar)
	}
	if err := c.fetchBlobs(ctx, absent(hashes, blobs)); err != nil {
		return nil, err
	}
	return describeEach(ctx, c.client.gitIn(c.dir), hashes)
}

func (c *clone) fetchBlobs(ctx context.Context, hashes []string) error {
	err := c.fetch(ctx, c.dir, true, hashes)
	if _, refused := errors.AsType[refusalError](err); refused {
		// Some servers leave files out when asked to, and yet do not send them singly.
		if _, errWhole := c.download(ctx, false); errWhole == nil {
			return nil
		}
	}
	return err
}

// blobsWithSameExtension adds the blobs of all files that have the extension of one of the given blobs, or is nil if this is not
// the batch for that.
func (c *clone) blobsWithSameExtension(ctx context.Context, batch int, hashes []string) []string {
	if batch != exactBatches+1 {
		return nil
	}
	// They are not kept in memory, since the disk holds on to many clones that nobody reads any more.
	entries, err := c.client.gitIn(c.dir).Entries(ctx, c.commit)
	if err != nil {
		return nil
	}
	given := sets.New(hashes...)
	extensions := sets.New[string]()
	for _, entry := range entries {
		if extension := path.Ext(entry.Path); extension != "" && given.Has(entry.Hash) {
			extensions.Insert(extension)
		}
	}
	for _, entry := range entries {
		if isFile(entry) && extensions.Has(path.Ext(entry.Path)) {
			given.Insert(entry.Hash)
		}
	}
	if len(given) > maxSimilarFiles {
		return nil
	}
	return sets.List(given)
}

func absent(hashes []string, present []gitcmd.Object) []string {
	missing := sets.New(hashes...)
	for _, object := range present {
		missing.Delete(object.Hash)
	}
	return sets.List(missing)
}

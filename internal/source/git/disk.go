package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const rootPrefix = "appsetstatus-git-"

var (
	// cachePath matches the random names that would make one failure read differently each time.
	cachePath    = regexp.MustCompile(`[^\s'"]*(` + rootPrefix + `|/tmp_)[^\s'":]*`)
	diskFull     = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|out of diskspace`)
	serversWords = regexp.MustCompile(`(?m)^(remote|fatal: remote error): .*$`)
)

// disk keeps clones up to a size, dropping the least recently used. Anything in it may vanish at any time.
type disk struct {
	parent   string
	maxBytes int64

	mu   sync.Mutex
	root string
	// lock tells other processes that root is in use.
	lock *os.File
	// kept has the least recently used first.
	kept []keptClone
}

type keptClone struct {
	*clone
	bytes int64
}

func (d *disk) newDirectory() (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := os.Stat(d.root); err != nil {
		if err := d.makeRoot(); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(d.root, "")
}

// makeRoot also removes what processes that have ended left behind.
func (d *disk) makeRoot() error {
	parent, err := filepath.Abs(d.parent)
	if err != nil {
		return err
	}
	others, _ := os.ReadDir(parent) // If it cannot be used, the next step says so.
	for _, other := range others {
		if other.IsDir() && strings.HasPrefix(other.Name(), rootPrefix) {
			removeIfUnlocked(filepath.Join(parent, other.Name()))
		}
	}
	// It gets its name once it is locked, or another process might remove it.
	hidden, err := os.MkdirTemp(parent, "."+rootPrefix)
	if err != nil {
		return err
	}
	_ = d.lock.Close()                // That of a root that has vanished, if any.
	d.lock, _ = lockDirectory(hidden) // Where nothing can be locked, nothing is removed either.
	d.root = filepath.Join(parent, filepath.Base(hidden)[1:])
	return os.Rename(hidden, d.root)
}

func removeIfUnlocked(dir string) {
	if lock, err := lockDirectory(dir); err == nil {
		_ = os.RemoveAll(dir) // The next start tries again.
		_ = lock.Close()
	}
}

func (d *disk) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = os.RemoveAll(d.root) // The next start tries again.
	_ = d.lock.Close()
}

// keep notes that a clone, whose turn the caller holds, was just used.
func (d *disk) keep(c *clone) {
	bytes := sizeOf(c.dir)
	d.mu.Lock()
	d.kept = slices.DeleteFunc(d.kept, func(kept keptClone) bool { return kept.clone == c })
	if c.dir != "" {
		d.kept = append(d.kept, keptClone{c, bytes})
	}
	d.mu.Unlock()
	d.trim(d.maxBytes)
}

// trim spares the clones that are in use.
func (d *disk) trim(maxBytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var total int64
	for _, kept := range d.kept {
		total += kept.bytes
	}
	d.kept = slices.DeleteFunc(d.kept, func(kept keptClone) bool {
		if total <= maxBytes || !kept.turn.TryAcquire(1) {
			return false
		}
		defer kept.turn.Release(1)
		kept.discard()
		total -= kept.bytes
		return true
	})
}

// checkFull is nil unless a failure came of a full disk. Then it makes room for the next try.
func (d *disk) checkFull(err error) error {
	// A message of our own may quote the server, whose words can no longer be told from git's.
	if _, own := errors.AsType[*appsetstatus.Error](err); own || !diskFull.MatchString(serversWords.ReplaceAllString(err.Error(), "")) {
		return nil
	}
	d.trim(0)
	return sourceerr.Unavailable("the Git cache in %s is full", d.parent)
}

// explain is [sourceerr.From] for a failure that may name a file of the cache.
func (d *disk) explain(err error, secrets ...string) *appsetstatus.Error {
	if own, ok := errors.AsType[*appsetstatus.Error](err); ok {
		return own
	}
	return sourceerr.From(errors.New(cachePath.ReplaceAllLiteralString(err.Error(), "the Git cache in "+d.parent)), secrets...)
}

// sizeOf counts whole blocks, since many clones are tiny.
func sizeOf(dir string) (bytes int64) {
	const block = 4096
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // What has vanished takes no room.
		if err == nil {
			bytes += (info.Size() + block - 1) / block * block
		}
		return nil
	})
	return bytes
}

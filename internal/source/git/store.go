package git

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
)

// maxBatchedBytes is the size from which a file is read only when it is known to be within the caller's limit.
const maxBatchedBytes = 1 << 20

// blobSource is a clone or a local repository.
type blobSource interface {
	// withBlobs calls use while the blobs are on disk, and may show it further ones. It asks which are wanted when its
	// turn has come, since those before may have brought them.
	withBlobs(ctx context.Context, wanted func() []string, use blobUser) error
}

type blobUser func(ctx context.Context, git gitcmd.Command, blobs []gitcmd.Object) error

// store reads blobs, and keeps them in memory. So a new commit costs only the files that it changed.
type store struct {
	source blobSource
	cache  *cache.Cache
	// prefix starts the keys of one repository, as one credential sees it.
	prefix string
	// failureAfter rules out the failure of a load that started before it.
	failureAfter time.Time
}

// prefetch gets blobs in one batch, which callers that want the same ones share.
func (s store) prefetch(ctx context.Context, hashes []string) error {
	missing := s.notInMemory(hashes)
	if len(missing) == 0 {
		return nil
	}
	fresh := cache.Freshness{FailureAfter: s.failureAfter, Unfinished: true}
	_, err := cache.Get(ctx, s.cache, "batch "+s.prefix+fingerprint.Key(missing), fresh, func(ctx context.Context) (struct{}, int64, error) {
		return struct{}{}, 0, s.source.withBlobs(ctx, func() []string { return s.notInMemory(missing) }, s.remember)
	})
	return err
}

func (s store) notInMemory(hashes []string) []string {
	missing := slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool {
		_, ok := cache.Peek[[]byte](s.cache, s.key(hash))
		return ok
	})
	slices.Sort(missing)
	return slices.Compact(missing)
}

func (s store) key(hash string) string { return "blob " + s.prefix + hash }

// remember reads the small blobs, as far as they fit in half of the cache.
func (s store) remember(ctx context.Context, git gitcmd.Command, blobs []gitcmd.Object) error {
	var small []string
	room := s.cache.MaxBytes() / 2
	for _, blob := range blobs {
		_, known := cache.Peek[[]byte](s.cache, s.key(blob.Hash))
		if !known && blob.Size <= maxBatchedBytes && blob.Size+cache.EntryOverhead <= room {
			room -= blob.Size + cache.EntryOverhead
			small = append(small, blob.Hash)
		}
	}
	read, err := git.Objects(ctx, small)
	for _, blob := range read {
		s.cache.Put(s.key(blob.Hash), blob.Content, blob.Size)
	}
	return err
}

// blob returns content that is shared, and must not be changed.
func (s store) blob(ctx context.Context, hash string, maxBytes int64) ([]byte, error) {
	content, ok := cache.Peek[[]byte](s.cache, s.key(hash))
	size := int64(len(content))
	if !ok {
		err := s.source.withBlobs(ctx, func() []string { return []string{hash} }, func(ctx context.Context, git gitcmd.Command, blobs []gitcmd.Object) error {
			i := slices.IndexFunc(blobs, func(blob gitcmd.Object) bool { return blob.Hash == hash })
			if size = blobs[i].Size; size > maxBytes {
				return nil
			}
			git.MaxOutput = 0
			read, err := git.Objects(ctx, []string{hash})
			if err == nil {
				content = read[0].Content
				s.cache.Put(s.key(hash), content, size)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if size > maxBytes {
		return nil, errFileTooLarge
	}
	return content, nil
}

// describeEach fails if an object is missing.
func describeEach(ctx context.Context, git gitcmd.Command, hashes []string) ([]gitcmd.Object, error) {
	objects, err := git.Describe(ctx, hashes)
	if err == nil && len(objects) < len(hashes) {
		return nil, fmt.Errorf("the object %s is missing", absent(hashes, objects)[0])
	}
	return objects, err
}

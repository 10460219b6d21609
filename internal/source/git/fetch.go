package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// snapshotAt fetches what a revision names now, with as much of its tag and history as the policy must see.
func (o *openCall) snapshotAt(ctx context.Context, remote *remote, revision string, policy *policy) (*snapshot, error) {
	if fullHash.MatchString(revision) {
		return o.pinned(ctx, remote, revision, policy)
	}
	refs, err := o.list(ctx, remote, o.listedAfter)
	if err != nil {
		return nil, err
	}
	found, ok := refs.find(revision, o.tagPrefix)
	switch {
	case !ok && abbreviatedHash.MatchString(revision):
		return o.pinned(ctx, remote, revision, policy)
	case !ok:
		return nil, refs.notFound(revision)
	}
	snapshot, err := o.atTip(ctx, remote, found, policy)
	if refused, ok := errors.AsType[refusalError](err); ok {
		// The ref may have moved since the listing, and servers need not serve what it pointed to.
		if refs, err := o.list(ctx, remote, refused.at); err == nil {
			if moved, ok := refs.find(revision, o.tagPrefix); ok && moved != found {
				return o.atTip(ctx, remote, moved, policy)
			}
		}
	}
	return snapshot, err
}

func (o *openCall) atTip(ctx context.Context, remote *remote, found tip, policy *policy) (*snapshot, error) {
	name := found.commit
	if policy != nil {
		name = found.object
	}
	return o.shared(ctx, remote, name, policy, func(ctx context.Context) (*snapshot, error) {
		return o.newClone(remote, policy.depth(), found.object).snapshot(ctx, name, policy)
	})
}

// pinned fetches a commit by its full or abbreviated hash. Once it is cached, the server is not asked again.
func (o *openCall) pinned(ctx context.Context, remote *remote, hash string, policy *policy) (*snapshot, error) {
	hash = strings.ToLower(hash)
	return o.shared(ctx, remote, hash, policy, func(ctx context.Context) (*snapshot, error) {
		refs, err := o.list(ctx, remote, o.listedAfter)
		if err != nil {
			return nil, err
		}
		if len(refs) == 0 {
			return nil, refs.notFound(hash)
		}
		if fullHash.MatchString(hash) {
			snapshot, err := o.newClone(remote, policy.depth(), hash).snapshot(ctx, hash, policy)
			if _, refused := errors.AsType[refusalError](err); !refused {
				return snapshot, err
			}
		}
		// This is the only way to an abbreviated commit, and on some servers to any that no ref points to.
		return o.newClone(remote, 0, "refs/heads/*:refs/fetched/heads/*", "refs/tags/*:refs/fetched/tags/*").snapshot(ctx, hash, policy)
	})
}

// shared fetches once for all callers.
func (o *openCall) shared(ctx context.Context, remote *remote, name string, policy *policy, fetch func(context.Context) (*snapshot, error)) (*snapshot, error) {
	key := fmt.Sprint("objects ", remote.key, name, policy.needsHistory())
	shared, err := cache.Get(ctx, o.cache, key, o.commitFreshness(), func(ctx context.Context) (*snapshot, int64, error) {
		snapshot, err := fetch(ctx)
		if err != nil {
			return nil, 0, err
		}
		snapshot.key = key
		return snapshot, snapshot.bytes(), nil
	})
	if err != nil {
		return nil, err
	}
	own := *shared
	own.blobs.failureAfter = o.listedAfter
	return &own, nil
}

// snapshot downloads the clone, and reads the commit or tag whose hash starts with prefix.
func (c *clone) snapshot(ctx context.Context, prefix string, policy *policy) (found *snapshot, err error) {
	err = c.hold(ctx, func() error {
		objects, err := c.download(ctx, true)
		if err != nil {
			return err
		}
		hash, err := startingWith(prefix, objects)
		if err != nil {
			return err
		}
		var history []string
		for _, object := range objects {
			if policy.needsHistory() && object.Type == "commit" {
				history = append(history, object.Hash)
			}
		}
		ctx, cancel := context.WithTimeout(ctx, c.client.options.Timeout)
		defer cancel()
		if found, err = readSnapshot(ctx, c.client.gitIn(c.dir), hash, history); err != nil {
			return err
		}
		found.blobs = store{source: c, cache: c.client.cache, prefix: c.remote.key}
		c.commit = found.commit
		return nil
	})
	return found, err
}

func startingWith(prefix string, objects []gitcmd.Object) (hash string, err error) {
	for _, object := range objects {
		abbreviates := object.Type == "commit" && strings.HasPrefix(object.Hash, prefix)
		if !abbreviates && object.Hash != prefix {
			continue
		}
		if hash != "" {
			return "", sourceerr.Invalid("several commits start with %s", prefix)
		}
		hash = object.Hash
	}
	if hash == "" {
		return "", errNoSuchRevision
	}
	return hash, nil
}

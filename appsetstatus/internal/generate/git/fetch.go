package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// snapshotAt fetches what a revision names now, with as much of its tag and history as the policy must see.
func (o *opening) snapshotAt(ctx context.Context, remote *remote, revision string, policy *policy) (*snapshot, error) {
	if plumbing.IsHash(revision) {
		return o.pinned(ctx, remote, revision, policy)
	}
	refs, err := o.list(ctx, remote, o.listedAfter)
	if err != nil {
		return nil, err
	}
	found, ok := refs.find(revision)
	switch {
	case !ok && abbreviatedHash.MatchString(revision):
		return o.pinned(ctx, remote, revision, policy)
	case !ok:
		return nil, refs.notFound(revision)
	}
	snapshot, err := o.atTip(ctx, remote, refs, found, policy)
	if refused, ok := errors.AsType[refusalError](err); ok {
		// The ref may have moved since the listing, and servers need not serve what it pointed to.
		if refs, err := o.list(ctx, remote, refused.at); err == nil {
			if moved, ok := refs.find(revision); ok && moved != found {
				return o.atTip(ctx, remote, refs, moved, policy)
			}
		}
	}
	return snapshot, err
}

func (o *opening) atTip(ctx context.Context, remote *remote, refs *listing, found tip, policy *policy) (*snapshot, error) {
	name := found.commit
	if policy != nil {
		name = found.object
	}
	return o.snapshot(ctx, remote, name.String(), policy, func(ctx context.Context) (*pack, plumbing.Hash, error) {
		pack, err := o.fetch(ctx, remote, refs, policy.needsHistory(), found.object)
		return pack, name, err
	})
}

// pinned fetches a commit by its full or abbreviated hash. Once it is cached, the server is not asked again.
func (o *opening) pinned(ctx context.Context, remote *remote, hash string, policy *policy) (*snapshot, error) {
	hash = strings.ToLower(hash)
	return o.snapshot(ctx, remote, hash, policy, func(ctx context.Context) (*pack, plumbing.Hash, error) {
		refs, err := o.list(ctx, remote, o.listedAfter)
		if err != nil {
			return nil, plumbing.ZeroHash, err
		}
		if plumbing.IsHash(hash) {
			pack, err := o.fetch(ctx, remote, refs, policy.needsHistory(), plumbing.NewHash(hash))
			refused, ok := errors.AsType[refusalError](err)
			if !ok {
				return pack, plumbing.NewHash(hash), err
			}
			if refs, err = o.list(ctx, remote, refused.at); err != nil {
				return nil, plumbing.ZeroHash, err
			}
		}
		return o.searchHistory(ctx, remote, refs, hash)
	})
}

// searchHistory is the only way to an abbreviated commit, and on some servers to any that no ref points to.
func (o *opening) searchHistory(ctx context.Context, remote *remote, refs *listing, prefix string) (*pack, plumbing.Hash, error) {
	wants := refs.branchesAndTags()
	if len(wants) == 0 {
		return nil, plumbing.ZeroHash, refs.notFound(prefix)
	}
	pack, err := o.fetch(ctx, remote, refs, true, wants...)
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	switch commits, err := pack.commitsStartingWith(prefix); {
	case err != nil:
		return nil, plumbing.ZeroHash, err
	case len(commits) == 0:
		return nil, plumbing.ZeroHash, refs.notFound(prefix)
	case len(commits) > 1:
		return nil, plumbing.ZeroHash, invalid("several commits start with %s", prefix)
	default:
		return pack, commits[0], nil
	}
}

func (o *opening) snapshot(ctx context.Context, remote *remote, name string, policy *policy,
	fetch func(context.Context) (*pack, plumbing.Hash, error),
) (*snapshot, error) {
	key := fmt.Sprint("objects ", remote.key, name, policy.needsHistory())
	return cached(ctx, o.cache, key, o.forever(), func(ctx context.Context) (*snapshot, int64, error) {
		pack, object, err := fetch(ctx)
		if err != nil {
			return nil, 0, err
		}
		snapshot, err := newSnapshot(&store{source: pack}, object)
		if err != nil {
			return nil, 0, err
		}
		snapshot.key = key
		return snapshot, pack.bytes, nil
	})
}

// refusalError is a failed fetch that might succeed for other objects. Servers say so in too many ways to tell it from
// other trouble.
type refusalError struct {
	error
	at time.Time
}

func (e refusalError) Unwrap() error { return e.error }

func (c *Client) fetch(ctx context.Context, remote *remote, refs *listing, history bool, wants ...plumbing.Hash) (fetched *pack, err error) {
	started := time.Now()
	err = c.talk(ctx, "fetch", remote, func(ctx context.Context, server connection, bound limiter) error {
		reply, err := server.exchange(ctx, refs, refs.fetchRequest(wants, history))
		if err != nil {
			return err
		}
		data, err := refs.readPack(bound(reply))
		if err != nil {
			return err
		}
		fetched, err = indexPack(ctx, data, c.options.MaxFetchBytes)
		return err
	})
	if _, timedOut := errors.AsType[timeoutError](err); err != nil && !timedOut && typed(err).Reason == appsetstatus.ReasonSourceUnavailable {
		return nil, refusalError{err, started}
	}
	return fetched, err
}

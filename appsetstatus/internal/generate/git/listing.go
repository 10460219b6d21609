package git

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
)

const (
	peeledSuffix = "^{}"
	refOverhead  = 64
)

var abbreviatedHash = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

// listing is what a server advertised.
type listing struct {
	// refs has an annotated tag twice: under its name, and its commit under the name with peeledSuffix.
	refs         map[string]plumbing.Hash
	capabilities []string
	// base is where redirects led.
	base *url.URL
}

// list returns refs that were asked for no earlier than after.
func (c *Client) list(ctx context.Context, remote *remote, after time.Time) (*listing, error) {
	fresh := freshness{valueAfter: time.Now().Add(-c.options.MaxListingAge), failureAfter: after}
	if after.After(fresh.valueAfter) {
		fresh.valueAfter = after
	}
	return cached(ctx, c.cache, "refs "+remote.key, fresh, func(ctx context.Context) (refs *listing, bytes int64, err error) {
		err = c.talk(ctx, "list", remote, func(ctx context.Context, server connection, bound limiter) error {
			reply, base, err := server.advertisement(ctx)
			if err != nil {
				return err
			}
			bounded := bound(reply)
			if refs, err = readListing(bounded); err != nil {
				return err
			}
			refs.base = base
			bytes = bounded.read + int64(len(refs.refs))*refOverhead
			return nil
		})
		return refs, bytes, err
	})
}

// tip is where a ref points. The two differ for an annotated tag.
type tip struct {
	object, commit plumbing.Hash
}

// find looks a revision up as a full ref, a branch, a tag, and then as a constraint on the tags' versions.
func (l *listing) find(revision string) (tip, bool) {
	for _, prefix := range []string{"", "refs/heads/", "refs/tags/", "refs/"} {
		if found, ok := l.tip(prefix + revision); ok {
			return found, true
		}
	}
	return l.tip(l.newestTag(revision))
}

func (l *listing) tip(name string) (tip, bool) {
	object, ok := l.refs[name]
	if commit, annotated := l.refs[name+peeledSuffix]; annotated {
		return tip{object, commit}, ok
	}
	return tip{object, object}, ok && !strings.HasSuffix(name, peeledSuffix)
}

// newestTag is empty when nothing matches. A plain version is the name of a tag, never a range.
func (l *listing) newestTag(revision string) (ref string) {
	constraint, err := semver.NewConstraint(revision)
	if _, notPlain := semver.NewVersion(revision); err != nil || notPlain == nil {
		return ""
	}
	var newest *semver.Version
	for name := range l.refs {
		tag, isTag := strings.CutPrefix(name, "refs/tags/")
		if !isTag {
			continue
		}
		version, err := semver.NewVersion(tag)
		if err == nil && constraint.Check(version) && (newest == nil || version.GreaterThan(newest) || version.Equal(newest) && name > ref) {
			newest, ref = version, name
		}
	}
	return ref
}

// branchesAndTags returns each of their objects once.
func (l *listing) branchesAndTags() []plumbing.Hash {
	objects := map[plumbing.Hash]bool{}
	for name, object := range l.refs {
		if (strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")) && !strings.HasSuffix(name, peeledSuffix) {
			objects[object] = true
		}
	}
	return slices.Collect(maps.Keys(objects))
}

func (l *listing) notFound(revision string) error {
	switch {
	case len(l.refs) == 0:
		return unavailable("the repository is empty")
	case revision == "HEAD":
		return unavailable("the repository has no default branch")
	default:
		return unavailable("no branch, tag or commit matches the revision")
	}
}

package git

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	peeledSuffix = "^{}"
	refOverhead  = 64
	// defaultBranchKey is no possible ref. A listing has the ref that HEAD points to under it.
	defaultBranchKey = "default branch" + peeledSuffix
)

var (
	fullHash          = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	abbreviatedHash   = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)
	errNoSuchRevision = sourceerr.Unavailable("no branch, tag or commit matches the revision")
)

// listing maps a server's refs to hashes. It has an annotated tag twice: under its name, and its commit under the name
// with peeledSuffix.
type listing map[string]string

// list returns refs that were asked for no earlier than after.
func (c *Client) list(ctx context.Context, remote *remote, after time.Time) (listing, error) {
	fresh := cache.Recent(after, c.options.MaxListingAge)
	key := "refs " + remote.key
	if !c.cache.Has(key, fresh) {
		if err := c.pacer.wait(ctx, key); err != nil {
			return nil, err
		}
	}
	return cache.Get(ctx, c.cache, key, fresh, func(ctx context.Context) (refs listing, bytes int64, err error) {
		err = c.runRemote(ctx, "list", remote, "", func(ctx context.Context, git gitcmd.Command) error {
			// Version 0 of the protocol lists all refs in one request, and version 2 in two.
			output, err := git.Output(ctx, "-c", "protocol.version=0", "ls-remote", "--symref", origin)
			if err != nil {
				return err
			}
			refs, err = parseListing(string(output))
			bytes = int64(len(output) + len(refs)*refOverhead)
			return err
		})
		return refs, bytes, err
	})
}

func parseListing(output string) (listing, error) {
	const sha256Digits = 64
	refs := listing{}
	for line := range strings.Lines(output) {
		hash, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		switch target, symbolic := strings.CutPrefix(hash, "ref: "); {
		case symbolic:
			if name == "HEAD" {
				refs[defaultBranchKey] = target
			}
		case len(hash) == sha256Digits:
			return nil, sourceerr.Invalid("repositories with SHA-256 object names are not supported")
		case !fullHash.MatchString(hash):
			return nil, sourceerr.Unavailable("the list of refs is malformed")
		case name != "capabilities"+peeledSuffix: // Some servers' way to list no ref.
			refs[name] = hash
		}
	}
	return refs, nil
}

// tip is where a ref points. The two differ for an annotated tag.
type tip struct {
	object, commit string
}

func (l listing) find(revision, tagPrefix string) (tip, bool) {
	return l.tip(l.refOf(revision, tagPrefix))
}

// refOf looks a revision up as a range of the tags' versions, and then as a full ref, a branch and a tag.
func (l listing) refOf(revision, tagPrefix string) string {
	for _, name := range []string{l.newestTag(revision, tagPrefix), revision, "refs/heads/" + revision, "refs/tags/" + revision, "refs/" + revision} {
		if _, ok := l.tip(name); ok {
			return name
		}
	}
	return ""
}

func (l listing) tip(name string) (tip, bool) {
	object, ok := l[name]
	if commit, annotated := l[name+peeledSuffix]; annotated {
		return tip{object, commit}, ok
	}
	return tip{object, object}, ok && !strings.HasSuffix(name, peeledSuffix)
}

// InRange reports whether a revision is a range of versions that admits one of the refs.
func InRange(revision string, refs []string) bool {
	tags := listing{}
	for _, ref := range refs {
		tags[ref] = ""
	}
	return tags.newestTag(revision, "") != ""
}

// newestTag is empty when nothing matches. A plain version is the name of a tag, never a range.
func (l listing) newestTag(revision, prefix string) (ref string) {
	constraint, err := semver.NewConstraint(revision)
	if _, notPlain := semver.NewVersion(revision); err != nil || notPlain == nil {
		return ""
	}
	var newest *semver.Version
	for name := range l {
		tag, isTag := strings.CutPrefix(name, "refs/tags/"+prefix)
		if !isTag {
			continue
		}
		version, err := semver.NewVersion(tag)
		if err != nil || !constraint.Check(version) {
			continue
		}
		if newest == nil || cmp.Or(version.Compare(newest), cmp.Compare(name, ref)) > 0 {
			newest = version
			ref = name
		}
	}
	return ref
}

func (l listing) notFound(revision string) error {
	switch {
	case len(l) == 0:
		return sourceerr.Unavailable("the repository is empty")
	case revision == "HEAD":
		return sourceerr.Unavailable("the repository has no default branch")
	default:
		return errNoSuchRevision
	}
}

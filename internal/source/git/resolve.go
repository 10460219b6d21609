package git

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// Resolver finds out where a branch, a tag or a range of versions is now.
type Resolver interface {
	// Resolve returns an error that holds an *appsetstatus.Error.
	Resolve(ctx context.Context, request Request) (Resolution, error)
}

// Describer reads the commit that is a request's revision.
type Describer interface {
	Describe(ctx context.Context, request Request) (*Commit, error)
	// Log returns it and the last commits before it, newest first. A merge stands for what it brought in.
	Log(ctx context.Context, request Request) ([]LogEntry, error)
}

// Resolution is a revision that does not move.
type Resolution struct {
	// Pin is what to write in a spec, and Revision what Argo CD then reports.
	Pin, Revision string
	// Ref is the full name of a Git branch or tag, and Default says that it is the default branch.
	Ref     string
	Default bool
}

// Resolve implements Resolver, with one listing for all who share a repository.
func (c *Client) Resolve(ctx context.Context, request Request) (found Resolution, err error) {
	request.Revision = cmp.Or(request.Revision, "HEAD")
	remote, err := c.remoteFor(ctx, request)
	var refs listing
	if err == nil {
		refs, err = c.list(ctx, remote, request.ListedAfter)
	}
	if err == nil {
		found, err = refs.resolve(request.Revision, request.TagPrefix)
	}
	if err != nil {
		return found, sourceerr.Wrap(fmt.Sprintf("%s at %q", printable(redact.URL(request.URL)), request.Revision), err)
	}
	return found, nil
}

func (c *Client) remoteFor(ctx context.Context, request Request) (*remote, error) {
	location, err := parseLocation(request.URL)
	if err != nil {
		return nil, err
	}
	access, err := c.accessFor(ctx, request)
	if err != nil {
		return nil, err
	}
	return access.remote(location, nil), nil
}

func (l listing) resolve(revision, tagPrefix string) (Resolution, error) {
	ref := l.refOf(revision, tagPrefix)
	found, ok := l.tip(ref)
	switch {
	case !ok && abbreviatedHash.MatchString(revision):
		return Resolution{Pin: revision, Revision: revision}, nil
	case !ok:
		return Resolution{}, l.notFound(revision)
	case ref == l.newestTag(revision, "") && tagPrefix == "":
		return Resolution{Pin: strings.TrimPrefix(ref, "refs/tags/"), Revision: found.commit}, nil
	case ref == "HEAD":
		return Resolution{Pin: found.commit, Revision: found.commit, Ref: l[defaultBranchKey], Default: true}, nil
	}
	return Resolution{Pin: found.commit, Revision: found.commit, Ref: ref, Default: ref == l[defaultBranchKey]}, nil
}

// Commit is what a release wants to know of one. It is for one goroutine.
type Commit struct {
	Subject, Author string

	hash    string
	entries []gitcmd.Entry
	byPath  map[string]*gitcmd.Entry
	// digests are by pattern.
	digests map[string]string
}

// Describe implements Describer. It fetches no file, and shares the rest with the generators.
func (c *Client) Describe(ctx context.Context, request Request) (*Commit, error) {
	remote, err := c.remoteFor(ctx, request)
	if err != nil {
		return nil, err
	}
	snapshot, err := (&openCall{Client: c, listedAfter: request.ListedAfter}).pinned(ctx, remote, request.Revision, nil)
	if err != nil {
		return nil, err
	}
	commit := &Commit{hash: snapshot.commit, entries: snapshot.entries}
	headers, message, _ := strings.Cut(string(snapshot.signable[snapshot.commit]), "\n\n")
	_, author, _ := strings.Cut(headers, "\nauthor ")
	author, _, _ = strings.Cut(author, " <")
	commit.Subject, commit.Author = firstLine(message), firstLine(author)
	return commit, nil
}

func firstLine(text string) string {
	const maxRunes = 100
	line, _, _ := strings.Cut(text, "\n")
	runes := []rune(strings.Join(strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }), " "))
	return redact.Text(string(runes[:min(len(runes), maxRunes)]))
}

// Digest differs between two commits if anything differs at or below the paths, which may be patterns.
func (c *Commit) Digest(paths []string) string {
	if c.byPath == nil {
		c.byPath, c.digests = make(map[string]*gitcmd.Entry, len(c.entries)), map[string]string{}
		for i := range c.entries {
			c.byPath[c.entries[i].Path] = &c.entries[i]
		}
	}
	var all strings.Builder
	for _, pattern := range paths {
		if _, known := c.digests[pattern]; !known {
			c.digests[pattern] = c.digest(pattern)
		}
		all.WriteString(pattern + "\x00" + c.digests[pattern] + "\x00")
	}
	return fingerprint.Hex(all.String(), 8)
}

func (c *Commit) digest(pattern string) string {
	if pattern == "." {
		return c.hash
	}
	var found strings.Builder
	// What lies in a submodule, or behind a link, changes with that.
	for at := pattern; at != "." && at != "/"; at = path.Dir(at) {
		if entry := c.byPath[at]; entry != nil && (at == pattern || !strings.HasPrefix(entry.Mode, "04")) {
			found.WriteString(entry.Mode + entry.Hash)
		}
	}
	for i := 0; i < len(c.entries) && strings.ContainsAny(pattern, "*?["); i++ {
		if matches, _ := path.Match(pattern, c.entries[i].Path); matches {
			found.WriteString(c.entries[i].Path + c.entries[i].Mode + c.entries[i].Hash)
		}
	}
	return fingerprint.Hex(found.String(), 8)
}

package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/generate/inflight"
)

// This file speaks version 0 of Git's pack protocol, which every server offers, as a client that holds no objects.

const uploadPack = "git-upload-pack"

var errCutShort = errors.New("the reply ended early")

// connection reaches git-upload-pack. Its readers are valid until ctx ends.
type connection interface {
	// advertisement returns the refs and, for HTTP, the URL that redirects led to.
	advertisement(ctx context.Context) (io.Reader, *url.URL, error)
	// exchange sends a request and returns the reply.
	exchange(ctx context.Context, refs *listing, request []byte) (io.Reader, error)
	// secrets lists what the connection derived from the credential.
	secrets() []string
}

// talk holds one conversation within the time limit, and makes its failure fit for status.
func (c *Client) talk(ctx context.Context, kind string, remote *remote, converse func(context.Context, connection, limiter) error) (err error) {
	if err := remote.settings.checkSupported(); err != nil {
		return err
	}
	if c.options.Observe != nil {
		defer func() { c.options.Observe(kind, err) }()
	}
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	claim := c.budget.Claim()
	defer claim.Release()
	bound := func(reply io.Reader) *boundedReader {
		return &boundedReader{Reader: claim.Meter(ctx, reply), limit: c.options.MaxFetchBytes}
	}
	var server connection = &httpConnection{remote: remote, tokens: &c.tokens}
	if remote.location.Scheme == "ssh" {
		server = &sshConnection{remote: remote, local: c.options.Local, bound: bound}
	}
	switch err := converse(ctx, server, bound); {
	case err == nil:
		return nil
	case errors.Is(err, inflight.ErrNoRoom):
		return timeoutError{unavailable("%s", inflight.ErrNoRoom)}
	case ctx.Err() != nil:
		return timeoutError{unavailable("the server did not finish its reply within %s", c.options.Timeout)}
	default:
		return typed(err, append(remote.secrets(), server.secrets()...)...)
	}
}

// timeoutError marks a failure after which asking in another way would only wait again.
type timeoutError struct{ error }

func (e timeoutError) Unwrap() error { return e.error }

// limiter holds a reply to its own limit, and to the budget of all replies.
type limiter func(reply io.Reader) *boundedReader

// boundedReader fails rather than ends at its limit.
type boundedReader struct {
	io.Reader
	read, limit int64
}

func (r *boundedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.read += int64(n); r.read > r.limit {
		return 0, tooLarge("the server's reply", r.limit)
	}
	return n, err
}

func nextLine(scanner *pktline.Scanner) (string, error) {
	if !scanner.Scan() {
		return "", cmp.Or(scanner.Err(), errCutShort)
	}
	return strings.TrimSuffix(string(scanner.Bytes()), "\n"), nil
}

func readListing(reply io.Reader) (*listing, error) {
	refs := &listing{refs: map[string]plumbing.Hash{}}
	scanner := pktline.NewScanner(reply)
	for afterHeader := false; ; {
		line, err := nextLine(scanner)
		switch {
		case err != nil:
			return nil, err
		case line == "" && !afterHeader:
			return refs, nil
		case line == "", line == "version 1", strings.HasPrefix(line, "shallow "), strings.HasPrefix(line, "#"):
		default:
			if err := refs.add(line); err != nil {
				return nil, err
			}
		}
		afterHeader = strings.HasPrefix(line, "#")
	}
}

func (l *listing) add(line string) error {
	line, capabilities, first := strings.Cut(line, "\x00")
	if first {
		l.capabilities = strings.Fields(capabilities)
	}
	if l.offers("object-format=sha256") {
		return invalid("repositories with SHA-256 object names are not supported")
	}
	hash, name, _ := strings.Cut(line, " ")
	if !plumbing.IsHash(hash) || name == "" {
		return errors.New("the list of refs is malformed")
	}
	if name != "capabilities^{}" {
		l.refs[strings.Clone(name)] = plumbing.NewHash(hash)
	}
	return nil
}

func (l *listing) offers(capability string) bool { return slices.Contains(l.capabilities, capability) }

// fetchRequest asks for objects, and unless history is set, for none of their parents.
func (l *listing) fetchRequest(wants []plumbing.Hash, history bool) []byte {
	var capabilities string
	// Azure DevOps refuses a client without multi_ack. With nothing to acknowledge, it changes no reply.
	for _, choices := range [][]string{{"multi_ack_detailed", "multi_ack"}, {"side-band-64k", "side-band"}, {"ofs-delta"}, {"shallow"}, {"no-progress"}} {
		if i := slices.IndexFunc(choices, l.offers); i >= 0 {
			capabilities += " " + choices[i]
		}
	}
	var request bytes.Buffer
	send := func(line string) { fmt.Fprintf(&request, "%04x%s\n", len(line)+5, line) }
	for _, want := range wants {
		send("want " + want.String() + capabilities)
		capabilities = ""
	}
	if !history && l.offers("shallow") {
		send("deepen 1")
	}
	request.Write(pktline.FlushPkt)
	send("done")
	return request.Bytes()
}

func (l *listing) readPack(reply io.Reader) ([]byte, error) {
	scanner := pktline.NewScanner(reply)
	for line := ""; line != "NAK" && !strings.HasPrefix(line, "ACK "); {
		var err error
		if line, err = nextLine(scanner); err != nil {
			return nil, err
		}
	}
	if l.offers("side-band-64k") || l.offers("side-band") {
		reply = sideband.NewDemuxer(sideband.Sideband64k, reply)
	}
	return inflight.ReadAll(reply)
}

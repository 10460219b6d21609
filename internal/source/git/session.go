package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// origin is git's name for the server, which keeps the URL out of its arguments.
const origin = "origin"

// remoteSession is one run of git against a server. Unless the user's own configuration applies, git reaches the server
// through this process, which adds the credential and counts the bytes. So git holds no secret, and ends with us.
type remoteSession struct {
	*Client
	remote *remote
	// git is completed by the way to the server.
	git gitcmd.Command
	// scratch is a directory that lasts as long as the session.
	scratch string
	// fail kills git, and makes its argument the session's error.
	fail  context.CancelCauseFunc
	claim *inflight.Claim
	// received counts the bytes of all replies.
	received atomic.Int64
	// ownAddress is where git believes the server to be, if that is a port of ours.
	ownAddress string
	secrets    secrets
}

type gitRun func(context.Context, gitcmd.Command) error

// runRemote runs git with a server as its origin, within the limits, and makes a failure fit for status. dir is the
// repository that is fetched into, if any.
func (c *Client) runRemote(ctx context.Context, kind string, remote *remote, dir string, run gitRun) (err error) {
	release, err := c.slots.take(ctx, repo.Address(&remote.location.URL), remote.access.Tenant, c.options.Timeout)
	if err != nil {
		return finalError{err}
	}
	defer release()
	defer func(caller context.Context) {
		if c.options.Observe != nil && caller.Err() == nil {
			c.options.Observe(kind, err)
		}
	}(ctx)
	scratch, err := c.disk.newDirectory()
	if err != nil {
		return finalError{cmp.Or[error](c.disk.checkFull(err), c.disk.explain(err))}
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	timeout := finalError{sourceerr.Unavailable("the server did not finish its reply within %s", c.options.Timeout)}
	ctx, cancel := context.WithTimeoutCause(ctx, c.options.Timeout, timeout)
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	v := &remoteSession{Client: c, remote: remote, git: c.gitIn(dir), scratch: scratch, fail: fail, claim: c.budget.Claim(fail)}
	defer v.claim.Release()
	if dir == "" {
		v.git.Dir = scratch
		v.git.Env = append(v.git.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(scratch))
	}
	switch {
	case c.usesUserConfig(remote):
		run = v.asUser(run)
		if remote.location.Scheme == "ssh" {
			err = v.ensureAccount()
		}
	case remote.location.Scheme == "ssh":
		err = v.connectSSH(ctx)
	default:
		err = v.connectHTTP(ctx)
	}
	if err == nil {
		err = run(ctx, v.git)
	}
	if err != nil {
		return v.explain(err)
	}
	return nil
}

// Write counts the bytes of a reply against its own limit, and against that of all replies.
func (v *remoteSession) Write(reply []byte) (int, error) {
	if v.received.Add(int64(len(reply))) > v.options.MaxFetchBytes {
		v.fail(sourceerr.FetchTooLarge("the server's reply", v.options.MaxFetchBytes))
	}
	return v.claim.Write(reply)
}

// gitIn returns the command for a repository of the cache.
func (c *Client) gitIn(dir string) gitcmd.Command {
	// The floor leaves room for git's own buffers.
	git := gitcmd.Command{
		Dir: dir, MaxOutput: c.options.MaxFetchBytes,
		Env: []string{fmt.Sprint("GIT_ALLOC_LIMIT=", max(c.options.MaxFetchBytes, 4<<20)+1)},
		Settings: []gitcmd.Setting{
			{Key: "core.bigFileThreshold", Value: "2m"}, {Key: "core.deltaBaseCacheLimit", Value: "32m"},
			{Key: "core.fsync", Value: "none"}, {Key: "pack.threads", Value: "1"},
		},
	}
	if dir != "" {
		git.Env = append(git.Env, "GIT_DIR="+dir)
	}
	return git
}

func (v *remoteSession) set(key, value string) {
	v.git.Settings = append(v.git.Settings, gitcmd.Setting{Key: key, Value: value})
}

func (v *remoteSession) setOrigin(url string, protocols ...string) {
	v.set("remote."+origin+".url", url)
	v.git.Protocols = protocols
}

// finalError marks a failure after which asking in another way would not help.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// refusalError is a failed fetch that might succeed for other objects. Servers say so in too many ways to tell it from
// other trouble.
type refusalError struct {
	error
	at time.Time
}

func (e refusalError) Unwrap() error { return e.error }

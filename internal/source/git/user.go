package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const growthCheckInterval = 100 * time.Millisecond

// usesUserConfig reports whether git should find its own way to a server, with the user's configuration. It is not so
// where a Secret or the URL says how, nor where the user has nothing to add, since only our own way bounds every reply.
func (c *Client) usesUserConfig(remote *remote) bool {
	location := remote.location
	_, hasPassword := location.User.Password()
	switch {
	case !c.options.Local, remote.secret.HasCredential(), remote.secret.Has("proxy"), remote.secret.IsInsecure():
		return false
	case location.Scheme == "ssh":
		return true
	case hasPassword, location.RawQuery != "", remote.access.Authorities[location.Hostname()] != "":
		return false
	}
	return c.userConfiguresHTTP()
}

func userConfiguresHTTP() bool {
	if slices.ContainsFunc([]string{"GIT_ASKPASS", "GIT_SSL_CAINFO", "GIT_SSL_CERT"}, func(name string) bool { return os.Getenv(name) != "" }) {
		return true
	}
	git := gitcmd.Command{Dir: os.TempDir(), AsUser: true}
	_, err := git.Output(context.Background(), "config", "--name-only", "--get-regexp", `^(credential|http|url)\.`)
	return err == nil
}

// asUser applies the user's configuration. The reply does not pass through us, so what it leaves on disk is bounded.
func (v *remoteSession) asUser(run gitRun) gitRun {
	v.git.AsUser = true
	location := *v.remote.location
	if user := location.User.Username(); user != "" && location.Scheme != "ssh" {
		// The name may be a token, which needs no password and must stay out of the arguments of git's children.
		location.User = nil
		server := "credential." + location.Scheme + "://" + location.Host
		v.set(server+".username", user)
		v.set(server+".helper", "!echo password= #")
	}
	// Git must give up by itself if we are killed.
	v.set("http.lowSpeedLimit", "1")
	v.set("http.lowSpeedTime", fmt.Sprint(int(v.options.Timeout.Seconds())+1))
	v.setOrigin(location.forGit(), "http", "https", "ssh")
	before := sizeOf(v.git.Dir)
	checkGrowth := func() {
		if sizeOf(v.git.Dir)-before > v.options.MaxFetchBytes {
			v.fail(sourceerr.FetchTooLarge("the server's reply", v.options.MaxFetchBytes))
		}
	}
	return func(ctx context.Context, git gitcmd.Command) error {
		go wait.Until(checkGrowth, growthCheckInterval, ctx.Done())
		err := run(ctx, git)
		checkGrowth()
		return cmp.Or(context.Cause(ctx), err)
	}
}

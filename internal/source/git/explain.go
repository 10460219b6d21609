package git

import (
	"errors"
	"regexp"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

var (
	refusedCredential = regexp.MustCompile(`could not read (Username|Password)|Authentication failed|returned error: 40[137]`)
	// cutShort is what git's processes say, in no fixed order, when a reply ends early.
	cutShort = regexp.MustCompile(`(?m)^.*(hung up|bytes of .* (still expected|were received)|unexpected disconnect|early EOF|bad pack header|invalid index-pack output).*$`)
	// chatter is what git and ssh say that does not help.
	chatter = regexp.MustCompile(`(?s:fatal: Could not read from remote repository.*)|(?m:^((?i:warning)|ERROR: ld\.so): .*$)|(?m:^(fatal|error): )`)
)

// explain gives a reason to a failure.
func (v *remoteSession) explain(err error) error {
	if _, ok := errors.AsType[finalError](err); ok {
		return err
	}
	if errors.Is(err, gitcmd.ErrOutputTooLarge) {
		return sourceerr.FetchTooLarge("the server's reply", v.options.MaxFetchBytes)
	}
	if full := v.disk.checkFull(err); full != nil {
		return finalError{full}
	}
	failure, ok := errors.AsType[*gitcmd.Error](err)
	if !ok {
		return v.disk.explain(err, v.secrets.with(v.remote)...)
	}
	return v.explainStderr(failure.Error())
}

// explainStderr reads what git and ssh said, since their exit codes tell no failure from another.
func (v *remoteSession) explainStderr(said string) error {
	hosts := "argocd-ssh-known-hosts-cm"
	if v.git.AsUser {
		hosts = "your known_hosts"
	}
	switch {
	case strings.Contains(said, "attempting to allocate"):
		return sourceerr.FetchTooLarge("an unpacked object", v.options.MaxFetchBytes)
	case strings.Contains(said, "REMOTE HOST IDENTIFICATION HAS CHANGED"), strings.Contains(said, "REVOKED HOST KEY"):
		return sourceerr.Unauthorized("the key of the host %s is not the known one (%s)", v.remote.location.Host, hosts)
	case strings.Contains(said, "Host key verification failed"):
		return sourceerr.Unauthorized("the host %s is not among the known hosts (%s)", v.remote.location.Host, hosts)
	case strings.Contains(said, "No user exists for uid"):
		return finalError{sourceerr.Unavailable("ssh needs the UID to be in /etc/passwd, or else libnss_wrapper.so")}
	case strings.Contains(said, "Permission denied ("):
		return sourceerr.Unauthorized("the server refused the ssh key")
	}
	if v.ownAddress != "" {
		said = strings.ReplaceAll(said, v.ownAddress, v.remote.location.String())
	}
	if cutShort.MatchString(said) {
		said = cutShort.ReplaceAllString(said, "") + "\nthe reply ended early (unexpected EOF)"
	}
	explained := v.disk.explain(errors.New("git: "+chatter.ReplaceAllString(said, "")), v.secrets.with(v.remote)...)
	switch {
	case refusedCredential.MatchString(said):
		explained.Reason = appsetstatus.ReasonUnauthorized
	case strings.Contains(said, "returned error: 429"):
		explained.Reason = appsetstatus.ReasonRateLimited
	}
	return explained
}

package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/net/proxy"

	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// connectSSH has git run the ssh program. That gets its key from an agent in this process, so the key is never in a
// file, and its connection through a tunnel, which knows the proxy and counts the bytes.
func (v *remoteSession) connectSSH(ctx context.Context) error {
	name := cmp.Or(v.remote.location.User.Username(), v.remote.secret.Text("username"), "git")
	if !sshUserName.MatchString(name) {
		return sourceerr.Invalid("the username in its Secret cannot be used with ssh")
	}
	if err := v.serveAgent(ctx); err != nil {
		return err
	}
	if _, err := exec.LookPath("ssh"); err != nil {
		return finalError{sourceerr.Unavailable("an ssh URL needs OpenSSH's ssh program: %v", err)}
	}
	if err := v.ensureAccount(); err != nil {
		return err
	}
	options, err := v.hostKeyOptions()
	if err != nil {
		return err
	}
	port, err := v.serveTunnel(ctx)
	if err != nil {
		return err
	}
	command := "ssh -F /dev/null"
	for _, option := range append(options, "HostName=127.0.0.1", "Port="+port, "BatchMode=yes", "IdentityFile=none",
		"PreferredAuthentications=publickey", "LogLevel=ERROR") {
		command += " -o '" + strings.ReplaceAll(option, "'", `'\''`) + "'"
	}
	v.git.Env = append(v.git.Env, "GIT_SSH_COMMAND="+command, "GIT_SSH_VARIANT=ssh")
	v.setOrigin(name+"@"+origin+":"+v.remote.location.Path, "ssh")
	return nil
}

func (v *remoteSession) hostKeyOptions() ([]string, error) {
	options := []string{
		"HostKeyAlias=" + knownhosts.Normalize(repo.Address(&v.remote.location.URL)),
		"GlobalKnownHostsFile=/dev/null", "CheckHostIP=no", "UpdateHostKeys=no",
	}
	if v.remote.secret.IsInsecure() {
		return append(options, "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"), nil
	}
	known := v.remote.access.knownHosts + "\n"
	if home, err := os.UserHomeDir(); err == nil && v.options.Local {
		own, _ := os.ReadFile(filepath.Join(home, ".ssh", "known_hosts")) // The user need not have any.
		known += string(own)
	}
	file := filepath.Join(v.scratch, "known_hosts")
	return append(options, "StrictHostKeyChecking=yes", `UserKnownHostsFile="`+file+`"`), os.WriteFile(file, []byte(known), 0o600)
}

// ensureAccount lets ssh run under a UID that /etc/passwd lacks, which it refuses to do without nss_wrapper.
func (v *remoteSession) ensureAccount() error {
	// Without cgo, os/user would make an account up from the environment.
	accounts, _ := os.ReadFile("/etc/passwd") // If it cannot be read, it lacks the UID.
	if regexp.MustCompile(fmt.Sprintf(`(?m)^[^:]*:[^:]*:%d:`, os.Getuid())).Match(accounts) {
		return nil
	}
	account := fmt.Sprintf("appsetstatus:x:%d:%d::%s:/bin/sh\n", os.Getuid(), os.Getgid(), cmp.Or(os.Getenv("HOME"), "/"))
	file := filepath.Join(v.scratch, "passwd")
	v.git.Env = append(v.git.Env, "LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_PASSWD="+file, "NSS_WRAPPER_GROUP=/etc/group")
	return os.WriteFile(file, []byte(account), 0o600)
}

func (v *remoteSession) serveAgent(ctx context.Context) error {
	if !v.remote.secret.Has("sshPrivateKey") {
		return sourceerr.Unauthorized("no repository or repo-creds Secret that the project may use has an sshPrivateKey for this URL%s", v.remote.access.Withheld)
	}
	keyring := agent.NewKeyring()
	key, err := ssh.ParseRawPrivateKey(v.remote.secret["sshPrivateKey"])
	if err != nil || keyring.Add(agent.AddedKey{PrivateKey: key}) != nil {
		return sourceerr.Unauthorized("sshPrivateKey is not a private key without a passphrase")
	}
	socket := filepath.Join(v.scratch, "a") // The path of a socket must be short.
	listener, err := listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	go serveEach(ctx, listener, func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) })
	v.git.Env = append(v.git.Env, "SSH_AUTH_SOCK="+socket)
	return nil
}

func (v *remoteSession) serveTunnel(ctx context.Context) (port string, err error) {
	listener, err := listenOnLoopback(ctx)
	if err != nil {
		return "", err
	}
	_, port, err = net.SplitHostPort(listener.Addr().String())
	v.ownAddress = "127.0.0.1 port " + port
	go serveEach(ctx, listener, func(client net.Conn) {
		server, err := v.dial(ctx)
		if err != nil {
			v.fail(err)
			return
		}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		// If either side breaks off, ssh says so.
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, io.TeeReader(server, v))
	})
	return port, err
}

// serveEach closes each connection when serve returns or ctx ends.
func serveEach(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		go func() {
			serve(conn)
			_ = conn.Close()
		}()
	}
}

func (v *remoteSession) dial(ctx context.Context) (net.Conn, error) {
	target := repo.Address(&v.remote.location.URL)
	var via *url.URL
	if v.remote.secret.Has("proxy") {
		var err error
		if via, err = v.remote.secret.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: target}}); err != nil {
			return nil, err
		}
	}
	if via == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", target)
	}
	dialer, _ := proxy.FromURL(via, proxy.Direct) // It fails only for another scheme, which the next lines report.
	socks, ok := dialer.(proxy.ContextDialer)
	if !ok {
		return nil, sourceerr.Invalid("ssh needs a socks5 proxy, not %s", via.Scheme)
	}
	return socks.DialContext(ctx, "tcp", target)
}

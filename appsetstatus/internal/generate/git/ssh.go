package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/net/proxy"
)

const headBytes = 2 << 10

type sshConnection struct {
	remote *remote
	local  bool
	bound  limiter
}

func (s *sshConnection) secrets() []string { return nil }

func (s *sshConnection) advertisement(ctx context.Context) (io.Reader, *url.URL, error) {
	// A lone flush tells the server that nothing is wanted.
	reply, err := s.run(ctx, pktline.FlushPkt)
	return reply, nil, err
}

func (s *sshConnection) exchange(ctx context.Context, _ *listing, request []byte) (io.Reader, error) {
	reply, err := s.run(ctx, request)
	if err != nil {
		return nil, err
	}
	// Every session begins with the refs.
	_, err = readListing(s.bound(reply))
	return reply, err
}

func (s *sshConnection) run(ctx context.Context, input []byte) (io.Reader, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	output := &sessionOutput{session: session}
	session.Stdin, session.Stderr = bytes.NewReader(input), &output.stderr
	if output.stdout, err = session.StdoutPipe(); err != nil {
		return nil, err
	}
	path := s.remote.location.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return bufio.NewReader(output), session.Start(uploadPack + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

// sessionOutput ends with what the server said, if the command failed.
type sessionOutput struct {
	session *ssh.Session
	stdout  io.Reader
	stderr  headWriter
	end     error
}

func (o *sessionOutput) Read(p []byte) (int, error) {
	if o.end != nil {
		return 0, o.end
	}
	n, err := o.stdout.Read(p)
	if o.end = err; errors.Is(err, io.EOF) && o.session.Wait() != nil && len(o.stderr) > 0 {
		o.end = errors.New("the server said: " + string(o.stderr))
	}
	return n, o.end
}

// headWriter keeps the beginning of what it is given.
type headWriter []byte

func (w *headWriter) Write(p []byte) (int, error) {
	*w = append(*w, p[:min(len(p), headBytes-len(*w))]...)
	return len(p), nil
}

// connect returns a client that is closed when ctx ends.
func (s *sshConnection) connect(ctx context.Context) (*ssh.Client, error) {
	signers, err := s.signers(ctx)
	if err != nil {
		return nil, err
	}
	target := address(&s.remote.location.URL)
	config := &ssh.ClientConfig{
		User: cmp.Or(s.remote.location.User.Username(), s.remote.settings.text("username"), "git"),
		Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)},
	}
	if s.remote.settings.isTrue("insecure") {
		config.HostKeyCallback = ssh.InsecureIgnoreHostKey() //nolint:gosec // The operator's choice.
	} else {
		known := knownKeysOf(target, s.knownHosts())
		config.HostKeyCallback, config.HostKeyAlgorithms = known.check, known.algorithms()
	}
	socket, err := s.dial(ctx, target)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, channels, requests, err := ssh.NewClientConn(socket, target, config)
	if err != nil {
		if strings.Contains(err.Error(), "unable to authenticate") { // The library has no type for it.
			return nil, unauthorized("the server refused the ssh key")
		}
		return nil, err
	}
	return ssh.NewClient(conn, channels, requests), nil
}

func (s *sshConnection) dial(ctx context.Context, target string) (net.Conn, error) {
	var via *url.URL
	if s.remote.settings.has("proxy") {
		var err error
		if via, err = s.remote.proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: target}}); err != nil {
			return nil, err
		}
	}
	if via == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", target)
	}
	dialer, _ := proxy.FromURL(via, proxy.Direct) // It fails only for another scheme, which the next lines report.
	socks, ok := dialer.(proxy.ContextDialer)
	if !ok {
		return nil, invalid("ssh needs a socks5 proxy, not %s", via.Scheme)
	}
	return socks.DialContext(ctx, "tcp", target)
}

func (s *sshConnection) signers(ctx context.Context) ([]ssh.Signer, error) {
	if s.remote.settings.has("sshPrivateKey") {
		signer, err := ssh.ParsePrivateKey(s.remote.settings["sshPrivateKey"])
		if err != nil {
			return nil, unauthorized("sshPrivateKey is not a private key without a passphrase")
		}
		return []ssh.Signer{signer}, nil
	}
	if !s.local {
		return nil, unauthorized("no repository or repo-creds Secret that the project may use has an sshPrivateKey for this URL")
	}
	signers := agentSigners(ctx)
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if signer, err := ssh.ParsePrivateKey(userSSHFile(name)); err == nil {
			signers = append(signers, signer)
		}
	}
	if len(signers) == 0 {
		return nil, unauthorized("there is no key in the ssh agent, and none without a passphrase in ~/.ssh")
	}
	return signers, nil
}

func (s *sshConnection) knownHosts() string {
	if !s.local {
		return s.remote.access.knownHosts
	}
	return s.remote.access.knownHosts + "\n" + string(userSSHFile("known_hosts"))
}

// agentSigners is empty without a working agent.
func agentSigners(ctx context.Context) []ssh.Signer {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	signers, _ := agent.NewClient(socket).Signers()
	return signers
}

// userSSHFile is empty when the file cannot be read.
func userSSHFile(name string) []byte {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	content, _ := os.ReadFile(filepath.Join(home, ".ssh", name))
	return content
}

package git

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sshserver "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

type sshKey struct {
	ssh.Signer
	private ed25519.PrivateKey
	pem     string
}

func newSSHKey(t *testing.T) sshKey {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	return sshKey{signer, private, string(pem.EncodeToMemory(block))}
}

type sshHost struct {
	address, knownHosts string
	user                sshKey
}

type uploader func(path string, session sshserver.Session) error

// listenSSH lets the user "git" in with one key. The server has a second host key, which is not known.
func (w *world) listenSSH(uploadPack uploader) sshHost {
	return w.listenSSHAs(func(string) ssh.Signer { return newSSHKey(w.T) }, uploadPack)
}

func (w *world) listenSSHAs(hostKey func(address string) ssh.Signer, uploadPack uploader) sshHost {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w, err)
	address := listener.Addr().String()
	host, user := hostKey(address), newSSHKey(w.T)
	rsaKey, _ := newRSAKey(w.T)
	unknown, err := ssh.NewSignerFromKey(rsaKey)
	require.NoError(w, err)
	server := &sshserver.Server{
		HostSigners: []sshserver.Signer{unknown, host},
		PublicKeyHandler: func(ctx sshserver.Context, key sshserver.PublicKey) bool {
			return ctx.User() == "git" && sshserver.KeysEqual(key, user.PublicKey())
		},
		Handler: func(session sshserver.Session) {
			if err := uploadPack(session.Command()[1], session); err != nil {
				_, _ = fmt.Fprintln(session.Stderr(), err)
				_ = session.Exit(128)
			}
		},
	}
	w.Cleanup(func() { _ = listener.Close() })
	go func() { _ = server.Serve(listener) }()
	return sshHost{address, knownhosts.Line([]string{address}, host.PublicKey()), user}
}

func (w *world) socket(network, address string, serve func(net.Conn)) string {
	listener, err := net.Listen(network, address)
	require.NoError(w, err)
	w.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}

func (w *world) uploadPack(path string, session sshserver.Session) error {
	return w.server.UploadPack(path, session)
}

func (w *world) serveSSH() sshHost { return w.listenSSH(w.uploadPack) }

func (w *world) trust(host sshHost) {
	w.secret("repo-creds", keys{"url": "ssh://git@" + host.address, "sshPrivateKey": host.user.pem})
	w.configMaps["argocd-ssh-known-hosts-cm"] = keys{"ssh_known_hosts": "# comment\nmalformed line\n" + host.knownHosts}
}

func TestSSH(t *testing.T) {
	w := newWorld(t, Options{})
	child := w.push("it's a child", changeTo("child"))
	w.push("app", gitserver.Change{Submodules: map[string]gitserver.Submodule{"lib": {URL: "../it's a child", Commit: child}}})
	host := w.serveSSH()
	w.trust(host)
	request := Request{URL: "ssh://git@" + host.address + "/app.git"}
	assert.Equal(t, "child", read(t, w.open(request), "lib/version"))
	w.fails(Request{URL: "ssh://git@" + host.address + "/absent"}, isUnavailable, `repository "absent" not found`)

	w.only(keys{"url": request.URL, "sshPrivateKey": newSSHKey(t).pem})
	w.fails(request, isUnauthorized, "refused the ssh key")
	w.only(keys{"url": request.URL, "sshPrivateKey": "garbage"})
	w.fails(request, isUnauthorized, "sshPrivateKey is not")

	w.only(keys{"url": request.URL, "sshPrivateKey": host.user.pem})
	w.configMaps["argocd-ssh-known-hosts-cm"] = keys{"ssh_known_hosts": knownhosts.Line([]string{host.address}, newSSHKey(t).PublicKey())}
	w.fails(request, isUnauthorized, "is not the known one")
	clear(w.configMaps)
	w.fails(request, isUnauthorized, "is not among the known hosts")
	for _, key := range []string{"insecure", "insecureIgnoreHostKey"} {
		w.only(keys{"url": request.URL, "sshPrivateKey": host.user.pem, key: "true"})
		assert.Equal(t, "child", read(t, w.open(request), "lib/version"))
		w.secrets[0].Labels[argo.LabelSecretType] = "repo-creds"
		w.fails(request, isUnauthorized, "is not among the known hosts")
	}
}

func TestKnownHostsLines(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	host := w.serveSSH()
	w.trust(host)
	name, key, _ := strings.Cut(host.knownHosts, " ")
	spelt := strings.NewReplacer("HOST", name, "KEY", key+"\n")
	for text, want := range map[string]bool{
		"other,HOST KEY":                          true,
		"[127.0.0.*]:* KEY":                       true,
		knownhosts.HashHostname(name) + " KEY":    true,
		knownhosts.HashHostname("other") + " KEY": false,
		"*,!HOST KEY":                             false,
		"[127.0.0.1]:2 KEY":                       false,
		"HOST KEY@revoked * KEY":                  false,
	} {
		w.configMaps["argocd-ssh-known-hosts-cm"] = keys{"ssh_known_hosts": spelt.Replace(text)}
		if request := (Request{URL: "ssh://git@" + host.address + "/app"}); want {
			w.open(request)
		} else {
			w.fails(request, isUnauthorized, "argocd-ssh-known-hosts-cm")
		}
	}
}

func TestHostCertificates(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	key, authority := newSSHKey(t), newSSHKey(t)
	host := w.listenSSHAs(func(address string) ssh.Signer {
		certificate := &ssh.Certificate{
			Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{knownhosts.Normalize(address)}, ValidBefore: ssh.CertTimeInfinity,
		}
		require.NoError(t, certificate.SignCert(rand.Reader, authority))
		signer, err := ssh.NewCertSigner(certificate, key)
		require.NoError(t, err)
		return signer
	}, w.uploadPack)
	w.trust(host)
	spelt := strings.NewReplacer("KEY", string(ssh.MarshalAuthorizedKey(key.PublicKey())), "CA", string(ssh.MarshalAuthorizedKey(authority.PublicKey())))
	for text, want := range map[string]bool{
		"@cert-authority [127.0.0.*]:* CA":               true,
		"@cert-authority [127.0.0.*]:* CA@revoked * KEY": false,
		"@cert-authority other CA":                       false,
		"[127.0.0.*]:* CA":                               false,
	} {
		w.configMaps["argocd-ssh-known-hosts-cm"] = keys{"ssh_known_hosts": spelt.Replace(text)}
		if request := (Request{URL: "ssh://git@" + host.address + "/app"}); want {
			w.open(request)
		} else {
			w.fails(request, isUnauthorized, "argocd-ssh-known-hosts-cm")
		}
	}
}

func TestOnlyALocalClientUsesTheUsersKeys(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	host := w.serveSSH()
	request := Request{URL: "ssh://git@" + host.address + "/app"}
	home, err := os.MkdirTemp("", "home") // A socket's path must be short.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	keyring := agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: host.user.private}))
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", w.socket("unix", filepath.Join(home, "agent"), func(conn net.Conn) { _ = agent.ServeAgent(keyring, conn) }))
	writeFiles(t, home, keys{".ssh/known_hosts": host.knownHosts})
	// OpenSSH takes the home directory from /etc/passwd.
	t.Setenv("GIT_SSH_COMMAND", fmt.Sprintf("ssh -F /dev/null -i %s/.ssh/id_ed25519 -o UserKnownHostsFile=%[1]s/.ssh/known_hosts", home))
	installation := w.client.installation

	w.fails(request, isUnauthorized, "sshPrivateKey")
	w.only(keys{"url": request.URL, "sshPrivateKey": host.user.pem})
	w.fails(request, isUnauthorized, "not among the known hosts")

	w.secrets, w.client = nil, NewClient(installation, Options{Local: true})
	t.Cleanup(w.client.Close)
	assert.Equal(t, "1", w.version(request), "from the agent")
	require.NoError(t, keyring.RemoveAll())
	writeFiles(t, home, keys{".ssh/id_ed25519": host.user.pem})
	w.client = NewClient(installation, Options{Local: true})
	t.Cleanup(w.client.Close)
	assert.Equal(t, "1", w.version(request), "from ~/.ssh")
}

func TestSSHThroughSOCKS(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	host := w.serveSSH()
	w.trust(host)
	var proxied atomic.Int32
	proxy := w.socket("tcp", "127.0.0.1:0", func(conn net.Conn) {
		defer func() { _ = conn.Close() }()
		greeting, connect := make([]byte, 3), make([]byte, 10)
		_, _ = io.ReadFull(conn, greeting)
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, connect)
		assert.Equal(t, host.address, fmt.Sprintf("%s:%d", net.IP(connect[4:8]), binary.BigEndian.Uint16(connect[8:])))
		target, err := net.Dial("tcp", host.address)
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = target.Close() }()
		proxied.Add(1)
		_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		go func() { _, _ = io.Copy(conn, target) }()
		_, _ = io.Copy(target, conn)
	})
	request := Request{URL: "ssh://git@" + host.address + "/app"}
	w.only(keys{"url": request.URL, "sshPrivateKey": host.user.pem, "proxy": "socks5://" + proxy})
	assert.Equal(t, "1", w.version(request))
	assert.EqualValues(t, 2, proxied.Load())
	w.only(keys{"url": request.URL, "sshPrivateKey": host.user.pem, "proxy": "http://" + proxy})
	w.fails(request, isInvalid, "ssh needs a socks5 proxy")
}

// Package giteaserver runs a real Gitea on loopback for a test. Without gitea on PATH the test is skipped, or fails if
// APPSETSTATUS_REQUIRE_TOOLS is 1.
package giteaserver

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The administrator, as whom the client acts.
const (
	User     = "bot"
	Password = "not-a-real-password"
)

// settingsFile keep Gitea on loopback and inside its directory, with pages of two items. Containers run tests as root.
const settingsFile = `
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:%[1]d/
LOCAL_ROOT_URL = http://127.0.0.1:%[1]d/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %[2]d
SSH_SERVER_HOST_KEYS = %[3]s/host_key
SSH_ROOT_PATH = %[3]s/ssh
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
DEFAULT_PAGING_NUM = 2
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[mirror]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`

// Server is a running Gitea with one user.
type Server struct {
	*gitea.Client
	URL string
	// Token may read, but not write.
	Token      string
	KnownHosts string
}

// Start returns a Gitea that ends with the test.
func Start(t *testing.T) Server {
	t.Helper()
	binary, err := exec.LookPath("gitea")
	if err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
		t.Skip("gitea is not on PATH")
	}
	require.NoError(t, err)

	dir, ports := t.TempDir(), freePorts(t, 2)
	hostKey, hostPublicKey := NewSSHKey(t)
	settings := filepath.Join(dir, "app.ini")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "host_key"), []byte(hostKey), 0o600))
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, settingsFile, ports[0], ports[1], dir), 0o600))
	command := func(ctx context.Context, args string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, binary, append([]string{"--work-path", dir, "--config", settings}, strings.Fields(args)...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "USER=git"}
		return cmd
	}
	for _, args := range []string{
		"migrate",
		fmt.Sprintf("admin user create --admin --username %s --password %s --email bot@example.com", User, Password),
	} {
		output, err := command(t.Context(), args).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	server := Server{
		URL:        fmt.Sprintf("http://127.0.0.1:%d", ports[0]),
		KnownHosts: knownhosts.Line([]string{fmt.Sprintf("127.0.0.1:%d", ports[1])}, hostPublicKey),
	}
	serve(t, command(t.Context(), "web"), server.URL+"/api/healthz")

	server.Client, err = gitea.NewClient(server.URL, gitea.SetBasicAuth(User, Password), gitea.SetContext(t.Context()))
	require.NoError(t, err)
	token, _, err := server.CreateAccessToken(gitea.CreateAccessTokenOption{
		Name: "reader", Scopes: []gitea.AccessTokenScope{"read:organization", "read:repository", "read:issue"},
	})
	require.NoError(t, err)
	server.Token = token.Token
	return server
}

// serve runs cmd until the test's context ends, and returns once it answers at address.
func serve(t *testing.T, cmd *exec.Cmd, address string) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 30*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Log(output.String())
		}
	})
	require.Eventually(t, func() bool {
		response, err := http.Get(address) //nolint:gosec,noctx // The test's own server.
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, 3*time.Minute, 200*time.Millisecond)
}

func freePorts(t *testing.T, count int) []int {
	t.Helper()
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// NewSSHKey returns a new pair of keys.
func NewSSHKey(t *testing.T) (privatePEM string, public ssh.PublicKey) {
	t.Helper()
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(privateKey, "")
	require.NoError(t, err)
	public, err = ssh.NewPublicKey(publicKey)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(block)), public
}

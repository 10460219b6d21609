// Package argocd runs the real Argo CD for a test: its repo-server, alone or with its Application controller.
//
// It needs Linux, and argocd and redis-server on PATH. Without them the test is skipped, or fails if
// APPSETSTATUS_REQUIRE_TOOLS is 1. Nothing listens beyond loopback, and every process ends with the test.
package argocd

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	redisReady      = regexp.MustCompile(`(?i)ready to accept connections`)
	serverReady     = regexp.MustCompile(`serving on port`)
	repoServerReady = regexp.MustCompile(`is listening on (127\.0\.0\.1:\d+)`)
)

// RepoServer is a running repo-server with a Redis of its own. It finds git, helm and kustomize on PATH.
type RepoServer struct {
	// Address is the host and port of its gRPC service, which has no TLS.
	Address string

	t   testing.TB
	dir string
}

// StartRepoServer returns a repo-server that is ready for requests.
func StartRepoServer(t testing.TB) *RepoServer {
	t.Helper()
	requireTools(t)
	// The path of t.TempDir can be too long for a socket.
	dir, err := os.MkdirTemp("", "argocd-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	s := &RepoServer{t: t, dir: dir}

	redis := s.command("redis-server", "--port", "0", "--unixsocket", s.redisSocket(), "--save", "")
	start(t, "redis-server", redis, mayListen).waitForLog(redisReady)
	server := s.component("repo-server", "--disable-tls", "--address=127.0.0.1", "--port=0", "--metrics-address=127.0.0.1", "--metrics-port=0")
	s.Address = start(t, "repo-server", server, mayListen).waitForLog(repoServerReady)[1]
	return s
}

// StartApplicationController starts an Application controller that uses the repo-server, and does not wait for it. The
// kubeconfig file names the cluster that it knows as in-cluster, and the namespace with its settings and Applications.
// Each of env is NAME=VALUE.
func (s *RepoServer) StartApplicationController(kubeconfig string, env ...string) {
	s.t.Helper()
	// Argo CD puts the answer to each of its patches into its cache, even over a newer version. It then overlooks a change
	// that closely followed its own until its next periodic comparison, which by default comes after a test has given up.
	controller := s.component("application-controller", "--app-resync=20", "--app-resync-jitter=0",
		"--repo-server="+s.Address, "--repo-server-plaintext", "--metrics-port=0")
	controller.Env = append(controller.Env, "KUBECONFIG="+kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true")
	controller.Env = append(controller.Env, env...)
	// It serves its metrics on every interface, and has no setting for that.
	start(s.t, "application-controller", controller, mayNotListen)
}

// StartServer starts Argo CD's API on an address of loopback, without TLS, and waits for it.
func (s *RepoServer) StartServer(kubeconfig, address string) {
	s.t.Helper()
	host, port, err := net.SplitHostPort(address)
	require.NoError(s.t, err)
	server := s.component("server", "--insecure", "--address="+host, "--port="+port, "--metrics-address="+host, "--metrics-port=0",
		"--repo-server="+s.Address, "--repo-server-plaintext")
	server.Env = append(server.Env, "KUBECONFIG="+kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true")
	start(s.t, "server", server, mayListen).waitForLog(serverReady)
}

func (s *RepoServer) redisSocket() string { return filepath.Join(s.dir, "redis.sock") }

// component prepares one of the programs in Argo CD's binary.
func (s *RepoServer) component(name string, args ...string) *exec.Cmd {
	cmd := s.command("argocd", append(args, "--redis="+s.redisSocket(), "--logformat=text")...)
	cmd.Env = append(cmd.Env,
		"ARGOCD_BINARY_NAME=argocd-"+name,
		"ARGOCD_GPG_ENABLED=false",
		"ARGOCD_ASK_PASS_SOCK="+filepath.Join(s.dir, "ask-pass.sock"),
		"ARGOCD_PLUGINSOCKFILEPATH="+filepath.Join(s.dir, "plugins"),
	)
	return cmd
}

// command prepares a program that gets none of the settings and credentials of whoever runs the test.
func (s *RepoServer) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir, "GIT_CONFIG_NOSYSTEM=1", "AWS_EC2_METADATA_DISABLED=true",
	}
	return cmd
}

func requireTools(t testing.TB) {
	t.Helper()
	giveUp := t.Skipf
	if os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") == "1" {
		giveUp = t.Fatalf
	}
	if runtime.GOOS != "linux" {
		giveUp("the tests run Argo CD only on Linux")
	}
	for _, program := range []string{"argocd", "redis-server"} {
		if _, err := exec.LookPath(program); err != nil {
			giveUp("%s is not on PATH", program)
		}
	}
}

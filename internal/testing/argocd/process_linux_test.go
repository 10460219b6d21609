package argocd

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const roleVariable = "ARGOCD_TEST_ROLE"

// child prepares this test binary to run one test in a role.
func child(t *testing.T, role string) *exec.Cmd {
	program, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(program, "-test.run=^"+t.Name()+"$")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), roleVariable+"="+role, "TMPDIR="+cmd.Dir)
	return cmd
}

func TestAProcessThatMayNotListenOpensNoPort(t *testing.T) {
	if os.Getenv(roleVariable) == "server" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		fmt.Printf("port %d.\n", listener.Addr().(*net.TCPAddr).Port)
		t.Fatal(http.Serve(listener, nil))
	}
	port := func(listens listening) string {
		return start(t, "server", child(t, "server"), listens).waitForLog(regexp.MustCompile(`port (\d+)\.`))[1]
	}
	assert.Equal(t, "0", port(mayNotListen))
	assert.NotEqual(t, "0", port(mayListen))
}

func TestAProcessDiesWithATestThatIsKilled(t *testing.T) {
	if os.Getenv(roleVariable) == "victim" {
		sleep := exec.Command("sleep", "600")
		sleep.Dir = t.TempDir()
		start(t, "sleep", sleep, mayListen)
		fmt.Println(sleep.Process.Pid)
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	output, err := child(t, "victim").Output()
	require.ErrorContains(t, err, "killed")
	require.Regexp(t, `^\d+\n$`, string(output))
	assert.Eventually(t, func() bool {
		commandLine, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(output)) + "/cmdline") // A zombie has none.
		return len(commandLine) == 0
	}, time.Minute, 20*time.Millisecond)
}

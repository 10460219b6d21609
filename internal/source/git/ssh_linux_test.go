package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSSHUnderAUIDWithoutAnAccount(t *testing.T) {
	const uid = 1000770000 // As OpenShift gives them.
	if os.Getuid() == uid {
		w := newWorld(t, Options{})
		w.commit("1")
		host := w.serveSSH()
		w.trust(host)
		request := Request{URL: "ssh://git@" + host.address + "/app"}
		if installed, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so"); len(installed) > 0 {
			assert.Equal(t, "1", w.version(request))
			t.Run("the user's keys", TestOnlyALocalClientUsesTheUsersKeys)
		} else {
			w.fails(request, isUnavailable, "libnss_wrapper.so")
		}
		return
	}
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	child.Dir = "/"
	child.Env = []string{"PATH=" + os.Getenv("PATH")}
	child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid}}
	output, err := child.CombinedOutput()
	if child.ProcessState == nil {
		t.Skip("the test cannot take another UID:", err)
	}
	require.NoError(t, err, "%s", output)
}

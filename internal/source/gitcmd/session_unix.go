//go:build unix

package gitcmd

import (
	"os/exec"
	"syscall"
)

// ownSession leaves git and ssh no terminal to prompt on, and lets one signal end them all.
func ownSession(process *exec.Cmd) {
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
}

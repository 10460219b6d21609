package argocd

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// startOnThread starts a process group whose leader dies with the calling thread, and so also with a test that crashes.
// The thread must be locked, and used for nothing else.
func startOnThread(cmd *exec.Cmd, listens listening) error {
	if listens == mayNotListen {
		if err := disableListening(); err != nil {
			return fmt.Errorf("install a seccomp filter: %w", err)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd.Start()
}

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // It fails only if the group has just ended.
}

// disableListening makes bind and listen succeed without effect, for this thread and the processes that it starts. A
// server then opens no port, and waits for a client for ever.
func disableListening() error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // Load the number of the system call.
	for call, result := range map[uint32]syscall.Errno{unix.SYS_BIND: 0, unix.SYS_LISTEN: 0, unix.SYS_ACCEPT4: unix.EAGAIN} {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(result)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

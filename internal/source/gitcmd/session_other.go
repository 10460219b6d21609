//go:build !unix

package gitcmd

import "os/exec"

// ownSession has no equal here: git alone is killed, and its children end when their pipes close.
func ownSession(*exec.Cmd) {}

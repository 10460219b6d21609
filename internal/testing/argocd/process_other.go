//go:build !linux

package argocd

import (
	"errors"
	"os"
	"os/exec"
)

func startOnThread(*exec.Cmd, listening) error { return errors.ErrUnsupported }

func killGroup(*os.Process) {}

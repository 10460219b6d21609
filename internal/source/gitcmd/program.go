package gitcmd

import (
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
)

// The oldest git is the first that has GIT_CONFIG_GLOBAL.
const (
	oldestMajor = 2
	oldestMinor = 32
)

// found holds only a success, so that one failed start of a process is not remembered.
var found atomic.Pointer[string]

// Program returns the path of git, or says that it is missing or too old.
func Program() (string, error) {
	if path := found.Load(); path != nil {
		return *path, nil
	}
	path, err := findProgram()
	if err != nil {
		return "", fmt.Errorf("the git program, version %d.%d or later, is needed: %w", oldestMajor, oldestMinor, err)
	}
	found.Store(&path)
	return path, nil
}

func findProgram() (string, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return "", err
	}
	output, err := exec.Command(path, "version").Output() //nolint:noctx // It ends at once, and serves every caller.
	if err != nil {
		return "", fmt.Errorf("%s version: %w", path, err)
	}
	var major, minor int
	_, _ = fmt.Sscanf(string(output), "git version %d.%d", &major, &minor) // Anything else counts as version 0.
	if recent := major == oldestMajor && minor >= oldestMinor; !recent && major <= oldestMajor {
		return "", fmt.Errorf("%s is %q", path, strings.TrimSpace(string(output)))
	}
	return path, nil
}

// Package gittest runs the git program in tests, apart from the user's configuration.
package gittest

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Program returns the path of git. Without one it skips the test, or fails it under APPSETSTATUS_REQUIRE_TOOLS=1.
func Program(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("git")
	if err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
		t.Skip("git is not on PATH")
	}
	require.NoError(t, err)
	return path
}

// Environment is all that git needs, and nothing of the user's.
func Environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// Run runs git in a directory, and returns its trimmed output.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), Program(t), args...)
	command.Dir, command.Env, command.Stderr = dir, Environment(), &stderr
	output, err := command.Output()
	require.NoError(t, err, "git %s: %s", strings.Join(args, " "), stderr.String())
	return strings.TrimSpace(string(output))
}

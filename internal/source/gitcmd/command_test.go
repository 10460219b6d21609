package gitcmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

func TestAMissingOrOldProgramIsNamed(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Cleanup(func() { found.Store(nil) })
	found.Store(nil)
	_, err := Program()
	require.ErrorContains(t, err, "the git program, version 2.32 or later, is needed")

	for version, suits := range map[string]bool{"1.99.0": false, "2.31.8": false, "odd": false, "2.32.0": true, "2.39.5 (Apple Git-154)": true, "3.0.0": true} {
		found.Store(nil)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\necho 'git version "+version+"'\n"), 0o700))
		if _, err := Program(); suits {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, version)
		}
	}
}

func TestOnlyAsUserSeesTheUsersConfiguration(t *testing.T) {
	gittest.Program(t)
	home := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "test.source")
	t.Setenv("GIT_CONFIG_VALUE_0", "environment")
	require.NoError(t, os.WriteFile(filepath.Join(home, "config"), []byte("[test]\nsource = file\n"), 0o600))
	for asUser, want := range map[bool][]string{false: {"ours"}, true: {"file", "environment", "ours"}} {
		command := Command{Dir: home, AsUser: asUser, Settings: []Setting{{"test.source", "ours"}}}
		output, err := command.Line(t.Context(), "config", "--get-all", "test.source")
		require.NoError(t, err)
		assert.Equal(t, want, strings.Fields(output))
	}
}

func TestOutputIsBoundedAndTransportsAreRefused(t *testing.T) {
	dir := t.TempDir()
	gittest.Run(t, dir, "init")
	_, err := Command{MaxOutput: 5}.Output(t.Context(), "version")
	require.ErrorIs(t, err, ErrOutputTooLarge)
	_, err = Command{}.Output(t.Context(), "ls-remote", dir)
	require.ErrorContains(t, err, "transport 'file' not allowed")
	_, err = Command{Dir: dir}.Objects(t.Context(), []string{strings.Repeat("1", 40)})
	require.ErrorContains(t, err, "is missing")
}

// stalledWriter stands for a process that gets no CPU for a while.
type stalledWriter struct{ written int }

func (w *stalledWriter) Write(p []byte) (int, error) {
	if w.written == 0 {
		time.Sleep(pipeGrace + time.Second/2)
	}
	w.written += len(p)
	return len(p), nil
}

func TestASlowReaderGetsAllOutput(t *testing.T) {
	gittest.Program(t)
	// It takes several reads, and yet fits in a pipe, so git ends while most of it is unread.
	text := strings.Repeat("a line\n", 8000)
	output := &stalledWriter{}
	require.NoError(t, Command{Stdin: strings.NewReader(text)}.Run(t.Context(), output, "stripspace"))
	assert.Equal(t, len(text), output.written)
}

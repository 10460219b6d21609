package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

// runActionStep runs the script of a step of action.yml as the runner does, and returns its output and exit code.
func runActionStep(t *testing.T, name string, variables ...string) (string, int) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testdata, "..", "..", "..", "action.yml"))
	require.NoError(t, err)
	type step struct{ Name, Run string }
	var action struct{ Runs struct{ Steps []step } }
	require.NoError(t, yaml.Unmarshal(content, &action))
	i := slices.IndexFunc(action.Runs.Steps, func(s step) bool { return s.Name == name })
	script := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", action.Runs.Steps[i].Run)
	script.Env = append(gittest.Environment(), variables...)
	out, _ := script.CombinedOutput()
	return string(out), script.ProcessState.ExitCode()
}

func TestTheActionPassesItsInputsAsText(t *testing.T) {
	temp := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(temp, "appsetstatus"), []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\nexit 1\n"), 0o700))
	out, code := runActionStep(t, "Check", "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+filepath.Join(temp, "summary"),
		"CHECK_PATHS=appsets\n$(a b)\n", "CHECK_BASE=main", "CHECK_FAIL_ON=prunes", "CHECK_OFFLINE=true", "CHECK_ARGS=")
	assert.Equal(t, command.ExitFailed, code)
	assert.Equal(t, "check\n--offline=true\n--fail-on=prunes\n--base=main\n--cache-dir=/appsetstatus-charts\n--markdown-file=/appsetstatus.md\n"+
		"appsets\n$(a b)\n--output=github\n", strings.ReplaceAll(out, temp, ""))
	summary, err := os.ReadFile(filepath.Join(temp, "summary"))
	require.NoError(t, err)
	assert.Contains(t, string(summary), "could not run")
}

func TestTheActionFetchesTheFirstParentOfTheMerge(t *testing.T) {
	repositories := gitserver.New()
	t.Cleanup(repositories.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != "made-up" || len(r.Header["Authorization"]) != 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		repositories.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	stale, err := repositories.Commit("shop", "main", map[string][]byte{"a": nil})
	require.NoError(t, err)
	tip, err := repositories.Commit("shop", "main", map[string][]byte{"b": nil})
	require.NoError(t, err)

	// The checkout has nothing but the merge commit, and a header of its own.
	t.Chdir(t.TempDir())
	run := func(args ...string) string { return strings.TrimSpace(gittest.Run(t, ".", args...)) }
	run("init")
	run("remote", "add", "origin", server.URL+"/shop.git")
	run("config", "http."+server.URL+"/.extraheader", "Authorization: Basic b2xk")
	head, who := strings.Repeat("1", 40), "a <a@example.com> 0 +0000"
	commit := fmt.Sprintf("tree %s\nparent %s\nparent %s\nauthor %s\ncommitter %[4]s\n\nMerge\n", run("write-tree"), tip, head, who)
	require.NoError(t, os.WriteFile(".git/merge", []byte(commit), 0o600))
	merge := run("hash-object", "-w", "-t", "commit", ".git/merge")
	require.NoError(t, os.WriteFile(".git/shallow", []byte(merge+"\n"), 0o600))
	run("update-ref", "HEAD", merge)

	out, code := runActionStep(t, "Find the base", "BASE="+stale, "EVENT_BASE="+stale, "EVENT_HEAD="+head, "TOKEN=made-up",
		"GITHUB_SERVER_URL="+server.URL, "GITHUB_OUTPUT=.git/output")
	require.Zero(t, code, out)
	output, err := os.ReadFile(".git/output")
	require.NoError(t, err)
	assert.Equal(t, "revision="+tip+"\n", string(output))
}

func TestTheActionKeepsOneComment(t *testing.T) {
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
			t.Skip(program + " is not on PATH")
		}
	}
	type comment struct {
		ID   int               `json:"id"`
		Body string            `json:"body"`
		User map[string]string `json:"user"`
	}
	comments := []comment{{0, "<!-- check --> by a person", map[string]string{"type": "User"}}}
	api := http.NewServeMux()
	api.HandleFunc("GET /repos/o/r/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		page := int(r.FormValue("page")[0] - '0') // Each has one comment.
		assert.NoError(t, json.NewEncoder(w).Encode(comments[min(page-1, len(comments)):min(page, len(comments))]))
	})
	write := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer may-write" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if r.Method == http.MethodPost {
			comments = append(comments, comment{ID: len(comments), User: map[string]string{"type": "Bot"}})
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&comments[len(comments)-1]))
	}
	api.HandleFunc("POST /repos/o/r/issues/7/comments", write)
	api.HandleFunc("PATCH /repos/o/r/issues/comments/1", write)
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)

	temp := t.TempDir()
	for _, push := range [][2]string{{"may-write", "first"}, {"may-write", `"$(second)"`}, {"read-only", "third"}} {
		require.NoError(t, os.WriteFile(filepath.Join(temp, "appsetstatus.md"), []byte(push[1]), 0o600))
		out, code := runActionStep(t, "Comment", "RUNNER_TEMP="+temp, "GITHUB_API_URL="+server.URL, "GITHUB_REPOSITORY=o/r",
			"NUMBER=7", "MARKER=<!-- check -->", "TOKEN="+push[0])
		assert.Zero(t, code)
		assert.Equal(t, push[0] == "read-only", strings.Contains(out, "::notice::"), out)
	}
	server.Close()
	require.Len(t, comments, 2)
	assert.Equal(t, "<!-- check -->\n\"$(second)\"", comments[1].Body)
}

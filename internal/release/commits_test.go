package release

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

func TestCommits(t *testing.T) {
	// Each letter is a commit. Only the releases 2 and 4 change the paths of web.
	var history History
	for i, letters := range []string{"ba", "dcba", "fedcb", "gfedc"} {
		var log []git.LogEntry
		for commit := range strings.SplitSeq(letters, "") {
			log = append(log, git.LogEntry{Revision: commit, Subject: commit})
		}
		head := log[0].Revision
		history = append(history, history.Next(Draft{
			Contents: contents{"all": at(head), "web": at(head, []string{"1", "2", "2", "3"}[i])},
			Heads:    []appsetstatus.Head{{URL: "r", Follows: "main", Revision: head, Subject: head}}, Logs: map[string][]git.LogEntry{head: log},
		}, now))
	}
	var objects []appsetstatus.ApplicationSetRelease
	for _, r := range history {
		parts, err := r.Parts()
		require.NoError(t, err)
		objects = append(objects, appsetstatus.ApplicationSetRelease{Spec: parts[0]})
	}
	history = Read(objects)
	withoutLogs := slices.Clone(history)
	withoutLogs[1] = new(*history[1])
	withoutLogs[1].Logs = nil

	for name, test := range map[string]struct {
		history     History
		application string
		after, upTo int
		want        string
	}{
		"one push of two":            {history, "all", 1, 2, "dc"},
		"several releases":           {history, "all", 1, 4, "gfedc"},
		"a release for others":       {history, "web", 1, 4, "gdc"},
		"a new Application":          {history, "all", 0, 2, "dcb"},
		"a release that is not kept": {History{history[0], history[2]}, "web", 1, 3, "dc"},
		"more than a log has":        {History{history[0], history[3]}, "all", 1, 4, "gfedc…"},
		"what it runs is lost":       {history[3:], "all", 1, 4, "gfedc…"},
		"a log that was not fetched": {withoutLogs, "all", 1, 2, "d…"},
	} {
		commits, more := test.history.Commits(test.application, test.after, test.upTo)
		var got strings.Builder
		for _, commit := range commits {
			got.WriteString(commit.Subject)
		}
		if more {
			got.WriteString("…")
		}
		assert.Equal(t, test.want, got.String(), name)
	}
}

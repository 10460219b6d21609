package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/examples"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox/syncer"
)

const (
	tutorial      = "../docs/tutorial.md"
	monorepoGuide = "../docs/guides/monorepo.md"
)

// guideStep is a command in a guide, and the lines that the guide shows for it.
type guideStep struct {
	command string
	output  []string
}

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	readsOnly    = regexp.MustCompile(`^(appsetstatus|kubectl) (get|describe) `)
	showsError   = regexp.MustCompile(`(?m)^(error:|Error from server) `)
	// fleeting matches times and ages.
	fleeting = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z|\b(\d+[ms])+\b`)
)

func readGuide(t *testing.T, path string) (steps []guideStep) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, block := range consoleBlock.FindAllStringSubmatch(string(text), -1) {
		for line := range strings.Lines(block[1]) {
			if command, found := strings.CutPrefix(line, "$ "); found {
				steps = append(steps, guideStep{command: strings.TrimSpace(command)})
			} else {
				steps[len(steps)-1].output = append(steps[len(steps)-1].output, line)
			}
		}
	}
	require.NotEmpty(t, steps)
	return steps
}

// steady leaves out what differs from run to run, and the empty lines.
func steady(output string) string {
	var lines strings.Builder
	for line := range strings.Lines(fleeting.ReplaceAllString(output, "TIME")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return lines.String()
}

// pattern matches the whole of a steady output. A step that shows none may have any.
func (s guideStep) pattern() string {
	if len(s.output) == 0 {
		return ""
	}
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(steady(strings.Join(s.output, ""))), `\.\.\.`+"\n", `(.*\n)*`) + "$"
}

// runStep runs a step in the root of the checkout. One that only reads is repeated until it shows what the guide does.
func (w *world) runStep(step guideStep) {
	attempt := func(t assert.TestingT) {
		cmd := w.command("sh", "-c", "exec 2>&1; "+step.command)
		cmd.Dir = ".."
		cmd.Env = append(cmd.Env, "COLUMNS=", "PATH="+filepath.Dir(cliBinary(w.t))+string(os.PathListSeparator)+os.Getenv("PATH"))
		result := runCommand(w.t, cmd)
		output := strings.ReplaceAll(result.stdout, w.namespace, "argocd")
		assert.Regexp(t, step.pattern(), steady(output), step.command)
		assert.Equal(t, showsError.MatchString(strings.Join(step.output, "")), result.exitCode != 0, "%s exits with %d", step.command, result.exitCode)
	}
	if !readsOnly.MatchString(step.command) {
		if attempt(w.t); w.t.Failed() {
			w.t.FailNow()
		}
		return
	}
	w.eventually(func(t assert.TestingT) {
		time.Sleep(400 * time.Millisecond) // Each attempt starts a process.
		attempt(t)
	})
}

// The guides show what happens in cmd/sandbox, so they run with its syncer in place of Argo CD.
func TestTheGuidesRunAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	requireTool(t, "kubectl")
	guides, err := filepath.Glob("../docs/guides/[a-z]*.md")
	require.NoError(t, err)
	guides = slices.DeleteFunc(guides, func(guide string) bool {
		return slices.Contains([]string{notifyGuide, previewsGuide, monorepoGuide}, guide)
	})
	require.NotEmpty(t, guides)
	// The guides deploy to namespaces with fixed names, so they stay out of the shared cluster.
	cluster := newEmptyCluster(t, sandbox.Options{})
	require.NoError(t, installAllCRDs(t.Context(), cluster))
	for _, guide := range append(guides, tutorial) {
		t.Run(filepath.Base(guide), func(t *testing.T) {
			t.Parallel()
			var w *world
			if guide == tutorial {
				w = newWorldAt(t, cluster, "argocd") // Its parent deploys there.
			} else {
				w = newWorldIn(t, cluster)
			}
			repoURL := w.gitURL + "/" + sandbox.ExampleRepository
			require.NoError(t, sandbox.PushExamples(w.git))
			if guide == tutorial {
				require.NoError(t, sandbox.ApplyExampleSets(t.Context(), w.client, w.namespace, repoURL))
			}
			w.startController()
			inBackground(t, func(ctx context.Context) error {
				return syncer.Run(ctx, cluster.Config(), syncer.Options{
					Namespace: w.namespace, Mirrors: map[string]string{examples.RepoURL: repoURL},
				})
			})
			for _, step := range readGuide(t, guide) {
				w.runStep(step)
			}
		})
	}
}

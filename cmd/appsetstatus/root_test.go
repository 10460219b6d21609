package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestEveryHelpTextHasAnExample(t *testing.T) {
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		assert.Contains(t, cmd.Example, cmd.CommandPath(), "the examples of %s", cmd.CommandPath())
		assert.NotEmpty(t, cmd.Short, cmd.CommandPath())
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				visit(child)
			}
		}
	}
	visit(newRootCommand(newEnvironment(genericiooptions.NewTestIOStreamsDiscard()), programName))
}

func TestAsAKubectlPlugin(t *testing.T) {
	newFleet(t)
	for commandLine, want := range map[string]string{
		"/bin/kubectl-appset get --help":               "Usage:\n  kubectl appset get [SET] [flags]",
		"kubectl-appset.exe wait --help":               "  kubectl appset wait shop -n argocd",
		"/bin/kubectl_complete-appset de":              "describe\t",
		"/bin/kubectl_complete-appset get o":           "observed\nodd\n:4\n",
		"/bin/kubectl_complete-appset get -n tenant u": "untouched\n:4\n",
		"/bin/kubectl_complete-appset describe shop c": "cart\n:4\n",
		"/bin/kubectl_complete-appset check -o j":      "junit\n",
	} {
		plugin := start(t, commandLine)
		assert.Zero(t, plugin.exitCode(), commandLine)
		assert.Contains(t, plugin.out.String(), want, commandLine)
	}
}

func TestVersion(t *testing.T) {
	out, _, code := cli(t, "version")
	assert.Zero(t, code)
	assert.True(t, strings.HasPrefix(out, "appsetstatus "+buildVersion()+" (go"), out)
}

func TestWithoutAKubeconfig(t *testing.T) {
	isolate(t)
	_, _, err := newEnvironment(genericiooptions.NewTestIOStreamsDiscard()).cluster()
	assert.ErrorContains(t, err, "no cluster is configured")
}

package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// assertBreaks requires that the subject is reported as gone or changed, or nothing if it is empty.
func assertBreaks(t *testing.T, subject string, released, current []string) {
	t.Helper()
	if err := compare(strings.Join(released, "\n"), current); subject == "" {
		assert.NoError(t, err)
	} else {
		assert.ErrorContains(t, err, "\n- "+subject+": ")
	}
}

func TestCommands(t *testing.T) {
	factsAfter := func(change func(root, get *cobra.Command)) []string {
		facts, err := commandFacts("shop", func(command string) ([]byte, error) {
			root := &cobra.Command{Use: "shop", Run: func(*cobra.Command, []string) {}}
			root.PersistentFlags().String("context", "", "the cluster (default: the current one)")
			get := &cobra.Command{Use: "get CART", Run: root.Run}
			get.Flags().IntP("count", "c", 3, "how many")
			root.AddCommand(get)
			change(root, get)
			var help bytes.Buffer
			root.SetOut(&help)
			root.SetArgs(strings.Fields(command + " --help")[1:])
			err := root.Execute()
			return help.Bytes(), err
		})
		require.NoError(t, err)
		return facts
	}
	released := factsAfter(func(_, _ *cobra.Command) {})
	for name, c := range map[string]struct {
		change func(root, get *cobra.Command)
		breaks string
	}{
		"a command gone":   {func(root, get *cobra.Command) { root.RemoveCommand(get) }, "cli shop get"},
		"a flag gone":      {func(_, get *cobra.Command) { get.ResetFlags() }, "cli shop get --count"},
		"a shorthand gone": {func(_, get *cobra.Command) { get.Flag("count").Shorthand = "" }, "cli shop get --count"},
		"a default":        {func(_, get *cobra.Command) { get.Flag("count").DefValue = "4" }, "cli shop get --count"},
		"an empty default": {func(root, _ *cobra.Command) { root.Flag("context").DefValue = "prod" }, "cli shop --context"},
		"a flag no longer inherited": {func(root, _ *cobra.Command) {
			root.ResetFlags()
			root.Flags().String("context", "", "")
		}, "cli shop get --context"},

		"a new command":   {func(root, _ *cobra.Command) { root.AddCommand(&cobra.Command{Use: "put", Run: root.Run}) }, ""},
		"a new flag":      {func(_, get *cobra.Command) { get.Flags().Bool("all", false, "") }, ""},
		"a new shorthand": {func(root, _ *cobra.Command) { root.Flag("context").Shorthand = "x" }, ""},
		"a flag moved up": {func(root, get *cobra.Command) {
			get.ResetFlags()
			root.PersistentFlags().IntP("count", "c", 3, "another help text")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) { assertBreaks(t, c.breaks, released, factsAfter(c.change)) })
	}
}

func TestChartValues(t *testing.T) {
	const released = `{replicas: 1, image: {tag: v1}, args: []}`
	factsOf := func(text string) []string {
		var values any
		require.NoError(t, yaml.Unmarshal([]byte(text), &values))
		return valueFacts("chart values", values)
	}
	for name, edit := range map[string]struct{ from, to, breaks string }{
		"a value gone":     {"tag:", "version:", "chart values.image.tag"},
		"a default":        {"replicas: 1", "replicas: 2", "chart values.replicas"},
		"an empty default": {"args: []", "args: [--verbose]", "chart values.args"},
		"a new value":      {"tag: v1", "tag: v1, digest: ''", ""},
	} {
		t.Run(name, func(t *testing.T) {
			require.Contains(t, released, edit.from)
			assertBreaks(t, edit.breaks, factsOf(released), factsOf(strings.ReplaceAll(released, edit.from, edit.to)))
		})
	}
}

func TestAnEmptyListingDoesNotPass(t *testing.T) {
	assert.ErrorContains(t, compare("\n", []string{"a: 1"}), "empty")
}

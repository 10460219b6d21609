package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/check"
	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

type describeCommand struct {
	env        *environment
	all        bool
	parameters bool
	options    check.Options
}

func newDescribeCommand(env *environment) *cobra.Command {
	describe := &describeCommand{env: env}
	cmd := &cobra.Command{
		Use:   "describe (SET [APPLICATION] | APPLICATION)",
		Short: "Explain what holds an ApplicationSet back, and what to do about it",
		Long: `Show a tree of a set's waves and stages, with equal causes folded, the remedy for each reason, and the
commit that each generator read. With an Application, show its four stages.

An Application is given by its name, its origin, or the file or cluster in its origin. Its set may be left out.`,
		Example: `  # Why is the set not ready?
  appsetstatus describe shop -n argocd

  # What became of a file, whichever set reads it
  appsetstatus describe teams/ledger.yaml -n argocd

  # One Application, and the parameters that it is rendered from
  appsetstatus describe shop ledger -n argocd --parameters`,
		Args:              needsSet(2),
		ValidArgsFunction: completeNames(env, 2),
		RunE:              func(cmd *cobra.Command, args []string) error { return describe.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&describe.all, "all", false, "list every name and message instead of the first few")
	flags.BoolVar(&describe.parameters, "parameters", false, "run the generators, read-only, and show the Application's parameters with secrets masked")
	addArgoCDNamespaceFlag(flags, &describe.options)
	addTokenHostFlag(flags, &describe.options)
	return cmd
}

func (d *describeCommand) run(ctx context.Context, args []string) error {
	client, query, err := d.env.connect(args)
	if err != nil {
		return err
	}
	query.AllEntries = true
	options := d.env.viewOptions()
	options.Unfold = d.all

	var match sets.Match
	match.Set, err = client.Get(ctx, query)
	switch {
	case err != nil && len(args) == 1:
		match, err = d.search(ctx, client, query, args[0], err)
	case err != nil:
	case len(args) > 1:
		match.Entry, err = findEntry(match.Set, args[1])
	case d.parameters:
		err = errors.New("--parameters needs the name of an Application after that of the set")
	default:
		_, err := io.WriteString(d.env.Out, view.Describe(match.Set, options))
		return err
	}
	if err != nil {
		return err
	}
	if _, err := io.WriteString(d.env.Out, view.DescribeApplication(match.Set, match.Entry, options)); err != nil || !d.parameters {
		return err
	}
	return d.printParameters(ctx, match.Set, match.Entry)
}

// search looks among the entries of all sets for a text that names no set, for the reason noSet.
func (d *describeCommand) search(ctx context.Context, client *sets.Client, query sets.Query, text string, noSet error) (sets.Match, error) {
	// What stands before a slash may be a directory, and no namespace that the user may read.
	if !errors.Is(noSet, sets.ErrNotFound) && !apierrors.IsForbidden(noSet) {
		return sets.Match{}, noSet
	}
	home, err := d.env.namespace()
	if err != nil {
		return sets.Match{}, err
	}
	query.Name = ""
	for _, query.Namespace = range slices.Compact([]string{home, query.Namespace}) {
		found, _ := client.List(ctx, query) // If they cannot be listed, noSet says more.
		if matches := sets.Find(found, text); len(matches) > 0 {
			return onlyMatch(matches, text)
		}
	}
	if errors.Is(noSet, sets.ErrNotFound) {
		noSet = fmt.Errorf("%w, and no set in %q lists an Application of that name or origin", noSet, home)
	}
	return sets.Match{}, noSet
}

// printParameters generates them again, because status has no room for them and must hold nothing secret.
func (d *describeCommand) printParameters(ctx context.Context, set *sets.Set, entry appsetstatus.Entry) (err error) {
	if d.options.Cluster, err = d.env.restConfig(); err != nil {
		return err
	}
	encoded, err := json.Marshal(set)
	if err != nil {
		return err
	}
	parameters, err := check.Parameters(ctx, encoded, entry.Origin, d.options)
	if err != nil {
		return err
	}
	document, err := toyaml.Document(parameters)
	if err != nil {
		return err
	}
	_, err = io.WriteString(d.env.Out, view.Parameters(document, view.Detect(d.env.Out)))
	return err
}

func onlyMatch(matches []sets.Match, text string) (sets.Match, error) {
	if len(matches) > 1 {
		return sets.Match{}, fmt.Errorf("%q fits %d Applications; name the set and one of them:\n%s", text, len(matches), view.Matches(matches))
	}
	return matches[0], nil
}

func findEntry(set *sets.Set, name string) (appsetstatus.Entry, error) {
	if matches := sets.Find([]sets.Set{*set}, name); len(matches) > 0 {
		match, err := onlyMatch(matches, name)
		return match.Entry, err
	}
	if phase, message := set.Verdict(); phase == sets.NoStatus || phase == sets.Stale || phase == sets.NoController {
		return appsetstatus.Entry{}, fmt.Errorf("the set %q lists no Application %q: %s", set.Name, name, message)
	}
	return appsetstatus.Entry{}, fmt.Errorf("the set %q lists no Application %q", set.Name, name)
}

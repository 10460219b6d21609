package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

type getCommand struct {
	env           *environment
	allNamespaces bool
	selector      string
	owner         string
	watch         bool
	onlyFailed    bool
	onlyNotReady  bool
	output        outputFormat
}

func newGetCommand(env *environment) *cobra.Command {
	get := &getCommand{env: env}
	cmd := &cobra.Command{
		Use:   "get [SET]",
		Short: "List ApplicationSets, or the Applications of one with a column for each stage",
		Long: `List ApplicationSets, or the Applications of one with a column for each stage, failures first.

The picture is the same in manage and observe mode, and whole however large the set is.`,
		Example: `  # Every set that has a failure, in all namespaces
  appsetstatus get -A --failed

  # What a set still waits for, and for how long
  appsetstatus get shop -n argocd --not-ready

  # What has failed for one team
  appsetstatus get -A --owner ledger --failed

  # Follow the Applications of one set
  appsetstatus get shop -n argocd -w

  # The names of its failed Applications
  appsetstatus get shop -n argocd --failed -o json | jq -r '.status.applications[]?.name'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return get.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&get.allNamespaces, "all-namespaces", "A", false, "list the sets of every namespace")
	flags.StringVarP(&get.selector, "selector", "l", "", "list only the sets with these labels, such as team=web")
	flags.StringVar(&get.owner, "owner", "", "list only the Applications of this owner, or the sets that have one")
	flags.BoolVarP(&get.watch, "watch", "w", false, "print again whenever something changes")
	flags.BoolVar(&get.onlyFailed, "failed", false, "list only what has failed")
	flags.BoolVar(&get.onlyNotReady, "not-ready", false, "list only what is not ready, and for how long")
	cmd.MarkFlagsMutuallyExclusive("failed", "not-ready")
	get.output.addTo(cmd, "table", "wide", "json", "yaml")
	return cmd
}

func (g *getCommand) run(ctx context.Context, args []string) error {
	if len(args) > 0 && (g.allNamespaces || g.selector != "") {
		return errors.New("--all-namespaces and --selector choose among sets: leave out either them or the name")
	}
	client, query, err := g.env.connect(args)
	if err != nil {
		return err
	}
	query.Selector, query.AllEntries = g.selector, query.Name != "" || g.structured() || g.owner != ""
	if g.allNamespaces {
		query.Namespace = ""
	}
	if g.watch {
		return g.follow(ctx, client, query)
	}
	found, err := client.List(ctx, query)
	if err != nil {
		return err
	}
	return g.print(g.filter(found, query), query)
}

func (g *getCommand) structured() bool { return g.output.name == "json" || g.output.name == "yaml" }

func (g *getCommand) filter(found []sets.Set, query sets.Query) []sets.Set {
	for i := range found {
		if g.owner != "" {
			found[i].KeepOwnedBy(g.owner)
		}
		if g.onlyFailed {
			found[i].KeepFailed()
		}
		if g.onlyNotReady {
			found[i].KeepNotReady()
		}
	}
	return slices.DeleteFunc(found, func(set sets.Set) bool { return query.Name == "" && !g.lists(&set) })
}

// lists takes a set whose entries were filtered.
func (g *getCommand) lists(set *sets.Set) bool {
	switch {
	case g.owner != "":
		return len(set.Status.Applications) > 0
	case g.onlyFailed:
		return set.Failing()
	case g.onlyNotReady:
		return !set.AllReady()
	default:
		return true
	}
}

// follow prints the whole picture again after each change: which rows come first is part of it.
func (g *getCommand) follow(ctx context.Context, client *sets.Client, query sets.Query) error {
	var last string
	printed := false
	problems := view.Progress{Out: g.env.ErrOut}
	for found, err := range client.Watch(ctx, query) {
		switch {
		case err != nil && !printed:
			return err
		case errors.Is(err, sets.ErrNotFound):
			return failed(fmt.Errorf("%s was deleted", query.Name))
		case err != nil:
			problems.Error(err)
			continue
		}
		problems.Clear()
		found = g.filter(found, query)
		// Rendered at a fixed time, so that growing older is no change.
		picture, err := g.render(found, query, view.Options{})
		if err != nil {
			return err
		}
		picture += view.UpkeepNotes(found)
		if printed && picture == last {
			continue
		}
		if printed {
			_, _ = io.WriteString(g.env.Out, map[string]string{"table": "\n", "wide": "\n", "yaml": "---\n"}[g.output.name])
		}
		if err := g.print(found, query); err != nil {
			return err
		}
		last, printed = picture, true
	}
	return nil
}

func (g *getCommand) print(found []sets.Set, query sets.Query) error {
	if len(found) == 0 && !g.structured() {
		_, err := fmt.Fprintln(g.env.ErrOut, g.nothingFound(query))
		return err
	}
	text, err := g.render(found, query, g.env.viewOptions())
	if err != nil {
		return err
	}
	if _, err := io.WriteString(g.env.Out, text); err != nil {
		return err
	}
	if query.Name == "" || g.structured() {
		g.env.noteUpkeep(found...)
	}
	return nil
}

func (g *getCommand) nothingFound(query sets.Query) string {
	message := "No ApplicationSets found"
	if g.onlyFailed {
		message = "No failing ApplicationSets found"
	} else if g.onlyNotReady {
		message = "No unready ApplicationSets found"
	}
	if g.owner != "" {
		message += fmt.Sprintf(" for the owner %q", g.owner)
	}
	if query.Namespace == "" {
		return message + "."
	}
	return fmt.Sprintf("%s in the namespace %q; -A looks in all.", message, query.Namespace)
}

func (g *getCommand) render(found []sets.Set, query sets.Query, options view.Options) (string, error) {
	options.Wide, options.Namespaces = g.output.name == "wide", g.allNamespaces
	options.NotReady = g.onlyNotReady
	var object any = struct {
		APIVersion string     `json:"apiVersion"`
		Kind       string     `json:"kind"`
		Items      []sets.Set `json:"items"`
	}{"v1", "List", found}
	if query.Name != "" {
		object = found[0]
	}
	switch {
	case g.output.name == "json":
		return view.JSON(object)
	case g.output.name == "yaml":
		return toyaml.Document(object)
	case query.Name != "":
		return view.Applications(&found[0], options), nil
	default:
		return view.Sets(found, options), nil
	}
}

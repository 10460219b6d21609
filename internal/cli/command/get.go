package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

// GetOptions are the flags of get.
type GetOptions struct {
	AllNamespaces, Watch, OnlyFailed, OnlyNotReady bool
	Selector, Owner, Format                        string
}

type getCommand struct {
	GetOptions
	env *Environment
}

// Get lists sets, or the Applications of one.
func (e *Environment) Get(ctx context.Context, args []string, options GetOptions) error {
	g := &getCommand{options, e}
	if len(args) > 0 && (g.AllNamespaces || g.Selector != "") {
		return errors.New("--all-namespaces and --selector choose among sets: leave out either them or the name")
	}
	client, query, err := g.env.connect(args)
	if err != nil {
		return err
	}
	query.Selector, query.AllEntries = g.Selector, query.Name != "" || g.structured() || g.Owner != ""
	if g.AllNamespaces {
		query.Namespace = ""
	}
	if g.Watch {
		return g.follow(ctx, client, query)
	}
	found, err := client.List(ctx, query)
	if err != nil {
		return err
	}
	return g.print(g.filter(found, query), query)
}

func (g *getCommand) structured() bool { return g.Format == "json" || g.Format == "yaml" }

func (g *getCommand) filter(found []setclient.Set, query setclient.Query) []setclient.Set {
	for i := range found {
		found[i].Keep(g.shows)
	}
	return slices.DeleteFunc(found, func(set setclient.Set) bool { return query.Name == "" && !g.lists(&set) })
}

func (g *getCommand) shows(entry appsetstatus.Entry) bool {
	state := entry.Cause().State()
	return (g.Owner == "" || entry.Owner == g.Owner) && (!g.OnlyFailed || state.IsFalse()) && (!g.OnlyNotReady || !state.IsTrue())
}

// lists takes a set whose entries were filtered.
func (g *getCommand) lists(set *setclient.Set) bool {
	switch {
	case g.Owner != "":
		return len(set.Status.Applications) > 0
	case g.OnlyFailed:
		return set.Failing()
	case g.OnlyNotReady:
		return !set.AllReady()
	default:
		return true
	}
}

// follow prints the whole picture again after each change: which rows come first is part of it.
func (g *getCommand) follow(ctx context.Context, client *setclient.Client, query setclient.Query) error {
	var last string
	printed := false
	problems := view.Progress{Out: g.env.ErrOut}
	for found, err := range client.Watch(ctx, query) {
		switch {
		case err != nil && !printed:
			return err
		case errors.Is(err, setclient.ErrNotFound):
			return Failed(fmt.Errorf("%s was deleted", query.Name))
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
		picture += view.LivenessNotes(found)
		if printed && picture == last {
			continue
		}
		if printed {
			_, _ = io.WriteString(g.env.Out, map[string]string{"table": "\n", "wide": "\n", "yaml": "---\n"}[g.Format])
		}
		if err := g.print(found, query); err != nil {
			return err
		}
		last, printed = picture, true
	}
	return nil
}

func (g *getCommand) print(found []setclient.Set, query setclient.Query) error {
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
		g.env.noteLiveness(found...)
	}
	return nil
}

func (g *getCommand) nothingFound(query setclient.Query) string {
	message := "No ApplicationSets found"
	if g.OnlyFailed {
		message = "No failing ApplicationSets found"
	} else if g.OnlyNotReady {
		message = "No unready ApplicationSets found"
	}
	if g.Owner != "" {
		message += fmt.Sprintf(" for the owner %q", g.Owner)
	}
	if query.Namespace == "" {
		return message + "."
	}
	return fmt.Sprintf("%s in the namespace %q; -A looks in all.", message, query.Namespace)
}

func (g *getCommand) render(found []setclient.Set, query setclient.Query, options view.Options) (string, error) {
	options.Wide, options.Namespaces = g.Format == "wide", g.AllNamespaces
	options.NotReady, options.Owner = g.OnlyNotReady, g.Owner
	var object any = struct {
		APIVersion string          `json:"apiVersion"`
		Kind       string          `json:"kind"`
		Items      []setclient.Set `json:"items"`
	}{"v1", "List", found}
	if query.Name != "" {
		object = found[0]
	}
	switch {
	case g.Format == "json":
		return view.JSON(object)
	case g.Format == "yaml":
		return toyaml.Document(object)
	case query.Name != "":
		return view.Applications(&found[0], options), nil
	default:
		return view.Sets(found, options), nil
	}
}

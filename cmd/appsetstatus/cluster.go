package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 5 * time.Second

// connect returns a client and a query for the set that the first argument names, as NAME or NAMESPACE/NAME. Without
// arguments the query is for all sets of the namespace.
func (e *environment) connect(args []string) (*sets.Client, sets.Query, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, sets.Query{}, err
	}
	query := sets.Query{Upkeep: true}
	if query.Namespace, err = e.namespace(); err != nil {
		return nil, query, err
	}
	if len(args) > 0 {
		query.Name = args[0]
		if namespace, name, ok := strings.Cut(args[0], "/"); ok {
			query.Namespace, query.Name = namespace, name
		}
		if query.Namespace == "" || query.Name == "" {
			return nil, query, errors.New("name the set as NAME or NAMESPACE/NAME")
		}
	}
	client, err := sets.NewClient(config)
	return client, query, err
}

func (e *environment) viewOptions() view.Options {
	return view.Options{Terminal: view.Detect(e.Out), Now: time.Now()}
}

// noteUpkeep tells about the controllers of the sets on standard error, for outputs that have no place for it.
func (e *environment) noteUpkeep(found ...sets.Set) {
	_, _ = io.WriteString(e.ErrOut, view.UpkeepNotes(found))
}

// say prints a line that may hold users' text.
func (e *environment) say(format string, args ...any) error {
	_, err := fmt.Fprintln(e.Out, view.Text(fmt.Sprintf(format, args...)))
	return err
}

// failIfRefused makes a bad verdict of a request that the state of the set does not allow.
func failIfRefused(err error) error {
	if _, refused := errors.AsType[sets.Refusal](err); refused {
		return failed(err)
	}
	return err
}

// awaitAnswer returns the set once it passes answered, or nil when time has run out.
func awaitAnswer(ctx context.Context, client *sets.Client, query sets.Query, timeout time.Duration, answered func(*sets.Set) bool) (*sets.Set, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	query.Upkeep = false
	for found, err := range client.Watch(limited, query) {
		if errors.Is(err, sets.ErrNotFound) {
			return nil, failed(fmt.Errorf("%s was deleted", query.Name))
		}
		if err == nil && answered(&found[0]) {
			return &found[0], nil
		}
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	return nil, nil
}

// completeNames completes the name of a set and, for a command that takes more, then those of its Applications.
func completeNames(env *environment, maxArgs int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= maxArgs {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names, err := nextNames(ctx, env, args)
		if err != nil {
			cobra.CompDebugln(err.Error(), false)
		}
		var matches []cobra.Completion
		for _, name := range names {
			if strings.HasPrefix(name, prefix) && name == view.Text(name) {
				matches = append(matches, name)
			}
		}
		return matches, cobra.ShellCompDirectiveNoFileComp
	}
}

func nextNames(ctx context.Context, env *environment, args []string) ([]string, error) {
	client, query, err := env.connect(args)
	if err != nil {
		return nil, err
	}
	var names []string
	if len(args) == 0 {
		found, err := client.Names(ctx, query.Namespace)
		for _, set := range found {
			names = append(names, set.Name)
		}
		return names, err
	}
	query.AllEntries = true
	query.Upkeep = false
	set, err := client.Get(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, entry := range set.Status.Applications {
		names = append(names, entry.Name)
	}
	return names, nil
}

// needsSet accepts the name of a set and at most the given number of arguments in all.
func needsSet(maxArgs int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name an ApplicationSet; '" + cmd.Root().DisplayName() + " get' lists them")
		}
		return cobra.MaximumNArgs(maxArgs)(cmd, args)
	}
}

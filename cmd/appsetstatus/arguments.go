package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// outputFormat is the value of an --output flag.
type outputFormat struct {
	name    *string
	allowed []string
}

// addOutputFlag adds --output. The first of the allowed formats is the default.
func addOutputFlag(cmd *cobra.Command, format *string, allowed ...string) {
	*format = allowed[0]
	cmd.Flags().VarP(&outputFormat{format, allowed}, "output", "o", "one of "+strings.Join(allowed, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *outputFormat) String() string { return *f.name }

func (f *outputFormat) Type() string { return "format" }

func (f *outputFormat) Set(name string) error {
	if !slices.Contains(f.allowed, name) {
		return fmt.Errorf("want one of %s", strings.Join(f.allowed, ", "))
	}
	*f.name = name
	return nil
}

// addTimeoutFlag adds --timeout, and makes the command refuse a negative one.
func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration, byDefault time.Duration, usage string) {
	cmd.Flags().DurationVar(timeout, "timeout", byDefault, usage)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *timeout < 0 {
			return fmt.Errorf("--timeout is %s, but must not be negative", *timeout)
		}
		return nil
	}
}

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 5 * time.Second

// completeNames completes the name of a set and, for a command that takes more, then those of its Applications.
func completeNames(env *environment, maxArgs int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= maxArgs {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names, err := env.NextNames(ctx, args)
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

// needsSet accepts the name of a set and at most the given number of arguments in all.
func needsSet(maxArgs int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name an ApplicationSet; '" + cmd.Root().DisplayName() + " get' lists them")
		}
		return cobra.MaximumNArgs(maxArgs)(cmd, args)
	}
}

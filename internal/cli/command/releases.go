package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// Releases shows each release against each wave.
func (e *Environment) Releases(ctx context.Context, args []string) error {
	r, err := e.getReleases(ctx, args)
	if err == nil {
		_, err = io.WriteString(e.Out, view.ReleaseTable(r.set, r.history, e.viewOptions()))
	}
	return err
}

// History shows who did what with the set, and when.
func (e *Environment) History(ctx context.Context, args []string) error {
	client, set, err := e.getSet(ctx, args, false)
	if err != nil {
		return err
	}
	lines, err := client.History(ctx, set)
	switch {
	case err != nil:
		return err
	case len(lines) == 0:
		return e.say("%s has no releases and no requests.", set.Name)
	}
	_, err = io.WriteString(e.Out, view.History(lines, e.viewOptions()))
	return err
}

// Report sends a request about the named release: the verdict of a gate, or a promotion.
func (e *Environment) Report(ctx context.Context, args []string, name ReleaseName, spec appsetstatus.RequestSpec, timeout time.Duration) error {
	r, err := e.getReleases(ctx, args)
	if err != nil {
		return err
	}
	named, err := r.find(name)
	if err != nil {
		return err
	}
	spec.Release = named.Number
	return e.send(ctx, r.client, r.set, spec, timeout)
}

// RollBack shows what going back would change, asks unless yes is set, and has every group go back.
func (e *Environment) RollBack(ctx context.Context, args []string, to int, reason string, yes bool, timeout time.Duration) error {
	r, err := e.getReleases(ctx, args)
	if err != nil {
		return err
	}
	target := r.history.Before(r.set.Deployed())
	if to != 0 {
		if target, err = r.find(ReleaseName{Number: to}); err != nil {
			return err
		}
	} else if target == nil {
		return Failed(errors.New("no earlier release that is kept was finished by every Application: choose one with --to"))
	}
	changes := view.Rollback(r.set, r.history, target, view.Detect(e.Out))
	if err := e.showAndAsk(ctx, changes, fmt.Sprintf("Go back to release %d?", target.Number), yes); err != nil {
		return err
	}
	return e.send(ctx, r.client, r.set, appsetstatus.RequestSpec{Action: appsetstatus.ActionRollBack, Release: target.Number, Reason: reason}, timeout)
}

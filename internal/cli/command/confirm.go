package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Confirm shows and approves the held deletions of the set that is named, or else of all in the namespace.
func (e *Environment) Confirm(ctx context.Context, args []string, yes bool, timeout time.Duration) error {
	client, query, err := e.connect(args)
	if err != nil {
		return err
	}
	query.AllEntries = true
	found, err := client.List(ctx, query)
	if err != nil {
		return err
	}
	e.noteLiveness(found...)
	about := func(set *setclient.Set) string {
		if query.Name != "" {
			return ""
		}
		return set.Name + ": "
	}
	var shown []*setclient.Set
	var leftOut error
	total := 0
	for i := range found {
		set := &found[i]
		if err := e.showDeletions(set, len(shown) > 0); err != nil {
			leftOut = errors.Join(leftOut, fmt.Errorf("%s%w", about(set), err))
		} else if held := set.Status.HeldDeletions; held != nil {
			shown = append(shown, set)
			total += held.Count
		}
	}
	switch {
	case len(shown) == 0 && leftOut != nil:
		return FailIfRefused(leftOut)
	case len(shown) == 0:
		return e.say("%s holds no deletions.", cmp.Or(query.Name, "The namespace "+query.Namespace))
	case !yes:
		what := view.Count(total, "Application")
		if query.Name == "" {
			what += " of " + view.Count(len(shown), "set")
		}
		if err := e.askToApprove(ctx, "Delete "+what+" and, unless their set preserves them, the resources deployed?"); err != nil {
			return errors.Join(err, leftOut)
		}
	}
	for _, set := range shown {
		if outcome, err := confirmIfStillHeld(ctx, client, set, timeout); err != nil {
			leftOut = errors.Join(leftOut, fmt.Errorf("%s%w", about(set), err))
		} else if err := e.say("%s%s", about(set), outcome); err != nil {
			return err
		}
	}
	return FailIfRefused(leftOut)
}

// showDeletions prints the set's list, if it has one, and returns an error unless an approval of it would count.
func (e *Environment) showDeletions(set *setclient.Set, afterAnother bool) error {
	if err := set.CheckDeletionsListed(); err != nil || set.Status.HeldDeletions == nil {
		return err
	}
	held := set.HeldDeletions()
	names := make([]string, len(held))
	for i := range held {
		names[i] = held[i].Name
	}
	// A list that the question does not cover must not stand among those that it does.
	if _, err := set.ConfirmationOf(names); err != nil {
		return err
	}
	list := view.Deletions(set, held, view.Detect(e.Out))
	if afterAnother {
		list = "\n" + list
	}
	_, err := io.WriteString(e.Out, list)
	return err
}

// confirmIfStillHeld approves the list that was shown, or tells a person who took their time that it has changed.
func confirmIfStillHeld(ctx context.Context, client *setclient.Client, shown *setclient.Set, timeout time.Duration) (outcome string, err error) {
	now, err := client.Get(ctx, setclient.Query{Namespace: shown.Namespace, Name: shown.Name})
	if err != nil {
		return "", err
	}
	held := shown.Status.HeldDeletions
	if now.Status.HeldDeletions == nil || now.Status.HeldDeletions.Digest != held.Digest {
		return "", setclient.Refusal("nothing was approved: the list changed in the meantime")
	}
	return client.Send(ctx, shown, appsetstatus.RequestSpec{Action: appsetstatus.ActionConfirm, Deletions: held.Digest}, timeout)
}

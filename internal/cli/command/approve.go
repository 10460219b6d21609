package command

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Approve shows the releases that wait, asks unless yes is set, and lets out exactly those.
func (e *Environment) Approve(ctx context.Context, args []string, yes bool, timeout time.Duration) error {
	if err := checkTimeout(timeout); err != nil {
		return err
	}
	client, set, err := e.getSet(ctx, args, true)
	if err != nil {
		return err
	}
	e.noteLiveness(*set)
	shown, err := chooseReleases(set, args[1:])
	if err != nil {
		return err
	}
	if len(shown) == 0 {
		phase, message := set.RecordedVerdict()
		return e.say("No release of %s waits for an approval. It is %s: %s", set.Name, phase, message)
	}
	if _, err := io.WriteString(e.Out, view.Releases(set, shown, view.Detect(e.Out))); err != nil {
		return err
	}
	if !yes {
		if err := e.askToApprove(ctx, "Let out "+view.Count(len(shown), "release")+"?"); err != nil {
			return err
		}
	}
	grant, err := client.Approve(ctx, set, shown)
	if err != nil {
		return err
	}
	if set.Liveness.State == setclient.ControllerInactive || timeout == 0 {
		return e.say(setclient.ApprovalRecorded)
	}
	query := setclient.Query{Namespace: set.Namespace, Name: set.Name, AllEntries: true}
	answer, err := awaitAnswer(ctx, client, query, timeout, func(set *setclient.Set) bool { return !set.Carries(grant) })
	if err != nil {
		return err
	}
	return e.reportApproval(shown, answer, timeout)
}

// chooseReleases returns the named entries, or all that wait.
func chooseReleases(set *setclient.Set, names []string) ([]appsetstatus.Entry, error) {
	if err := set.CheckApprovable(); err != nil {
		return nil, FailIfRefused(err)
	}
	if len(names) == 0 {
		return set.AwaitingApproval(), nil
	}
	var chosen []appsetstatus.Entry
	for _, name := range names {
		entry, err := findEntry(set, name)
		if err != nil {
			return nil, err
		}
		if !setclient.AwaitsApproval(entry) {
			return nil, Failed(fmt.Errorf("nothing was approved: %s does not wait for an approval; it is %s", view.Text(entry.Name), view.Text(view.State(entry))))
		}
		if !slices.ContainsFunc(chosen, func(other appsetstatus.Entry) bool { return other.Name == entry.Name }) {
			chosen = append(chosen, entry)
		}
	}
	return chosen, nil
}

// reportApproval tells what the controller made of the grant. The answer is nil if it gave none in time.
func (e *Environment) reportApproval(shown []appsetstatus.Entry, answer *setclient.Set, timeout time.Duration) error {
	if answer == nil {
		return Failed(fmt.Errorf("the controller did not answer within %s; the approval stays recorded, and counts if these releases still wait when it does", timeout))
	}
	if _, err := io.WriteString(e.Out, "\n"+view.Fates(shown, answer, view.Detect(e.Out))); err != nil {
		return err
	}
	later, void := answer.EntriesByName(), 0
	for _, entry := range shown {
		if fate := setclient.FateOf(entry, later[entry.Name]); fate != setclient.Accepted && fate != setclient.SpecAccepted {
			void++
		}
	}
	if void > 0 {
		return Failed(fmt.Errorf("the approval of %s is void", view.Count(void, "release")))
	}
	return nil
}

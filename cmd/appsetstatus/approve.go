package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

type approveCommand struct {
	env     *environment
	yes     bool
	timeout time.Duration
}

func newApproveCommand(env *environment) *cobra.Command {
	approve := &approveCommand{env: env}
	cmd := &cobra.Command{
		Use:   "approve SET [APPLICATION...]",
		Short: "Review and let out the releases that wait for an approval",
		Long: `Show the revisions and changes of each release that waits for an approval, and let out exactly those.

A release waits if its template has the annotation appsetstatus.io/approval: required, once the earlier waves are
done with it. The exit code is 1 if a newer release voids the approval, or the controller does not answer in time.`,
		Example: `  # Review every release that waits, and answer the question
  appsetstatus approve shop -n argocd

  # Let out that of one Application, without a question
  appsetstatus approve shop production-eu -n argocd --yes`,
		Args:              needsSet(math.MaxInt),
		ValidArgsFunction: completeNames(env, math.MaxInt),
		RunE:              func(cmd *cobra.Command, args []string) error { return approve.run(cmd.Context(), args) },
	}
	cmd.Flags().BoolVarP(&approve.yes, "yes", "y", false, "approve the releases without asking")
	cmd.Flags().DurationVar(&approve.timeout, "timeout", time.Minute, "how long to wait for the controller's answer; 0 does not wait")
	return cmd
}

func (a *approveCommand) run(ctx context.Context, args []string) error {
	if err := checkTimeout(a.timeout); err != nil {
		return err
	}
	client, query, err := a.env.connect(args)
	if err != nil {
		return err
	}
	query.AllEntries = true
	set, err := client.Get(ctx, query)
	if err != nil {
		return err
	}
	a.env.noteUpkeep(*set)
	shown, err := chooseReleases(set, args[1:])
	if err != nil {
		return err
	}
	if len(shown) == 0 {
		phase, message := set.RecordedVerdict()
		return a.env.say("No release of %s waits for an approval. It is %s: %s", set.Name, phase, message)
	}
	if _, err := io.WriteString(a.env.Out, view.Releases(set, shown, view.Detect(a.env.Out))); err != nil {
		return err
	}
	if !a.yes {
		if err := a.env.askToApprove(ctx, "Let out "+view.Count(len(shown), "release")+"?"); err != nil {
			return err
		}
	}
	grant, err := client.Approve(ctx, set, shown)
	if err != nil {
		return err
	}
	if set.Upkeep.State == sets.Unmaintained || a.timeout == 0 {
		return a.env.say(sets.ApprovalRecorded)
	}
	answer, err := awaitAnswer(ctx, client, query, a.timeout, func(set *sets.Set) bool { return !set.Carries(grant) })
	if err != nil {
		return err
	}
	return a.report(shown, answer)
}

// chooseReleases returns the named entries, or all that wait.
func chooseReleases(set *sets.Set, names []string) ([]appsetstatus.Entry, error) {
	if err := set.CheckApprovable(); err != nil {
		return nil, failIfRefused(err)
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
		if !sets.AwaitsApproval(entry) {
			return nil, failed(fmt.Errorf("nothing was approved: %s does not wait for an approval; it is %s", view.Text(entry.Name), view.Text(view.State(entry))))
		}
		if !slices.ContainsFunc(chosen, func(other appsetstatus.Entry) bool { return other.Name == entry.Name }) {
			chosen = append(chosen, entry)
		}
	}
	return chosen, nil
}

// report tells what the controller made of the grant. The answer is nil if it gave none in time.
func (a *approveCommand) report(shown []appsetstatus.Entry, answer *sets.Set) error {
	if answer == nil {
		return failed(fmt.Errorf("the controller did not answer within %s; the approval stays recorded, and counts if these releases still wait when it does", a.timeout))
	}
	if _, err := io.WriteString(a.env.Out, "\n"+view.Fates(shown, answer, view.Detect(a.env.Out))); err != nil {
		return err
	}
	later, void := answer.EntriesByName(), 0
	for _, entry := range shown {
		if fate := sets.FateOf(entry, later[entry.Name]); fate != sets.Accepted && fate != sets.SpecAccepted {
			void++
		}
	}
	if void > 0 {
		return failed(fmt.Errorf("the approval of %s is void", view.Count(void, "release")))
	}
	return nil
}

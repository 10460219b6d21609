package command

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Approve shows the release that is named, or else those that wait, asks unless yes is set, and lets out exactly that.
func (e *Environment) Approve(ctx context.Context, args []string, name ReleaseName, yes bool, timeout time.Duration) error {
	client, set, err := e.getSet(ctx, args, true)
	if err != nil {
		return err
	}
	e.noteLiveness(*set)
	shown, err := chooseEntries(set, args[1:])
	if err != nil {
		return err
	}
	if len(shown) == 0 {
		phase, message := set.RecordedVerdict()
		if name.given() {
			return Failed(fmt.Errorf("nothing was approved, since no Application of %s waits for an approval. It is %s: %s", set.Name, phase, view.Text(message)))
		}
		return e.say("No release of %s waits for an approval. It is %s: %s", set.Name, phase, message)
	}
	r := releases{client: client, set: set}
	if r.history, err = client.Releases(ctx, set); err != nil {
		return err
	}
	if name.given() {
		if shown, err = r.offer(shown, name); err != nil {
			return err
		}
	}
	list := view.Approvals(set, r.history, shown, view.Detect(e.Out))
	if err := e.showAndAsk(ctx, list, "Let out "+view.Count(len(shown), "release")+"?", yes); err != nil {
		return err
	}
	return e.send(ctx, client, set, setclient.ApprovalRequest(shown), timeout)
}

// chooseEntries returns the named entries, or all that wait.
func chooseEntries(set *setclient.Set, names []string) ([]appsetstatus.Entry, error) {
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
		if !entry.AwaitsApproval() {
			return nil, Failed(fmt.Errorf("nothing was approved: %s does not wait for an approval; it is %s", view.Text(entry.Name), view.Text(view.State(entry))))
		}
		if !slices.ContainsFunc(chosen, func(other appsetstatus.Entry) bool { return other.Name == entry.Name }) {
			chosen = append(chosen, entry)
		}
	}
	return chosen, nil
}

// offer returns the entries that a release would change, as if that were the one that they ask for.
func (r releases) offer(waiting []appsetstatus.Entry, name ReleaseName) (offered []appsetstatus.Entry, _ error) {
	named, err := r.find(name)
	if err != nil {
		return nil, err
	}
	for _, entry := range waiting {
		v := named.Fresh(entry.Name)
		if v == nil || v.Number <= entry.Rollout.Release {
			continue
		}
		entry.Rollout = entry.Rollout.DeepCopy()
		if id := v.ApprovalID(entry.Name); id != entry.Rollout.Approval.Release {
			entry.Rollout.Approval = rollout.Describe(entry.Name, named, specOf(r.history.Version(entry.Name, entry.Rollout.Release)))
		}
		offered = append(offered, entry)
	}
	if offered == nil {
		return nil, Failed(fmt.Errorf("nothing was approved: release %d has nothing new for the Applications that wait", named.Number))
	}
	return offered, nil
}

func specOf(v *release.Version) []byte {
	if v == nil {
		return nil
	}
	return v.Spec
}

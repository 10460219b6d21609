package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// WaitForWave returns once a wave runs a release and is ready, whatever its soaks and gates. It fails if the wave has
// gone on to something else, which a test would then take for that release.
func (e *Environment) WaitForWave(ctx context.Context, args []string, number int, name ReleaseName, timeout time.Duration) error {
	if !name.given() {
		return errors.New("--wave needs --revision or --release")
	}
	client, set, err := e.getSet(ctx, args, false)
	if err != nil {
		return err
	}
	wanted, state := name.Number, "no release has that revision yet"
	var failure error
	arrived := func(set *setclient.Set) bool {
		if phase, message := set.Verdict(); phase != setclient.Ready && phase != setclient.Progressing && phase != setclient.Stalled {
			state = message
			return false
		}
		if wanted == 0 {
			history, err := client.Releases(ctx, set)
			if wanted, failure = set.ReleaseOf(history, name.Revision), err; wanted == 0 {
				return err != nil
			}
		}
		switch i := slices.IndexFunc(set.Status.Waves, func(wave appsetstatus.Wave) bool { return wave.Number == number }); {
		case i < 0:
			failure = Failed(fmt.Errorf("%s has no wave %d", set.Name, number))
		case set.Status.Waves[i].Deployed > wanted:
			failure = Failed(fmt.Errorf("wave %d has gone on from release %d to release %d", number, wanted, set.Status.Waves[i].Deployed))
		case set.Status.Waves[i].Release < wanted || !set.Status.Waves[i].Running:
			_, message := set.Verdict()
			state = fmt.Sprintf("wave %d is not ready at release %d: %s", number, wanted, message)
			return false
		}
		return true
	}
	if !arrived(set) {
		query := setclient.Query{Namespace: set.Namespace, Name: set.Name, Liveness: true}
		if set, err = awaitAnswer(ctx, client, query, timeout, arrived); err != nil {
			return err
		} else if set == nil {
			return Failed(fmt.Errorf("timed out after %s: %s", timeout, view.Text(state)))
		}
	}
	if failure != nil {
		return failure
	}
	return e.say("Wave %d of %s runs release %d, and is ready.", number, set.Name, wanted)
}

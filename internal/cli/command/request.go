package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// ReleaseName names a release by its number, or by a revision in it.
type ReleaseName struct {
	Number   int
	Revision string
}

func (n ReleaseName) given() bool { return n != ReleaseName{} }

// releases is a set with what is kept of its releases.
type releases struct {
	client  *setclient.Client
	set     *setclient.Set
	history release.History
}

func (e *Environment) getReleases(ctx context.Context, args []string) (r releases, err error) {
	if r.client, r.set, err = e.getSet(ctx, args, true); err != nil {
		return r, err
	}
	e.noteLiveness(*r.set)
	if r.history, err = r.client.Releases(ctx, r.set); err == nil && len(r.history) == 0 {
		err = Failed(fmt.Errorf("%s has no releases: only a managed set with sync waves, a dependency, a soak, an approval or a gate has", r.set.Name))
	}
	return r, err
}

func (r releases) find(name ReleaseName) (*release.Release, error) {
	number, what := name.Number, fmt.Sprint("the number ", name.Number)
	switch {
	case !name.given():
		return nil, errors.New("name the release with --revision or --release")
	case name.Revision != "":
		number, what = r.set.ReleaseOf(r.history, name.Revision), "the revision "+view.Text(name.Revision)
	}
	if index := r.history.Index(number); index >= 0 {
		return r.history[index], nil
	}
	return nil, Failed(fmt.Errorf("no release that is kept has %s: 'appsetstatus releases %s/%s' lists them", what, r.set.Namespace, r.set.Name))
}

// send makes a request, and reports the controller's answer.
func (e *Environment) send(ctx context.Context, client *setclient.Client, set *setclient.Set, spec appsetstatus.RequestSpec, timeout time.Duration) error {
	answer, err := client.Send(ctx, set, spec, timeout)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil:
		return FailIfRefused(err)
	}
	return e.say("%s", answer)
}

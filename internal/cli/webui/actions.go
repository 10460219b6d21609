package webui

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// maxRequestBytes has room for the names of a large set's deletions.
const maxRequestBytes = 16 << 20

const answerTimeout = 20 * time.Second

// actions return what to tell the user.
var actions = map[string]func(api, context.Context, *setclient.Set, Request) ([]string, error){
	"pause": api.pause, "resume": api.resume, "refresh": api.refresh, "approve": api.approve, "confirm": api.confirm,
	"rollback": aboutRelease(appsetstatus.ActionRollBack), "promote": aboutRelease(appsetstatus.ActionPromote),
}

// requestActions are those of the requests that the actions with a dialog make.
var requestActions = map[string]appsetstatus.Action{
	"pause": appsetstatus.ActionPause, "resume": appsetstatus.ActionResume, "approve": appsetstatus.ActionApprove,
	"confirm": appsetstatus.ActionConfirm, "rollback": appsetstatus.ActionRollBack, "promote": appsetstatus.ActionPromote,
}

func (a api) checkRight(w http.ResponseWriter, r *http.Request) {
	set, err := a.client.Get(r.Context(), setclient.Query{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")})
	if err == nil {
		err = a.client.CheckRight(r.Context(), set, requestActions[r.PathValue("action")])
	}
	reply(w, true, err)
}

func (a api) act(w http.ResponseWriter, r *http.Request) {
	action := actions[r.PathValue("action")]
	if action == nil {
		http.NotFound(w, r)
		return
	}
	var request Request
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request); err != nil {
		http.Error(w, "reading the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	var answer Answer
	set, err := a.client.Get(r.Context(), queryOf(r))
	switch {
	case err != nil:
	case string(set.UID) != request.UID:
		err = setclient.Refusal("nothing was done: another set has taken the place of the one that was shown")
	default:
		answer.Pending = set.Liveness.State == setclient.ControllerInactive
		answer.Lines, err = action(a, r.Context(), set, request)
	}
	reply(w, answer, err)
}

// send returns the controller's answer.
func (a api) send(ctx context.Context, set *setclient.Set, spec appsetstatus.RequestSpec) ([]string, error) {
	answer, err := a.client.Send(ctx, set, spec, answerTimeout)
	return []string{answer}, err
}

func aboutRelease(action appsetstatus.Action) func(api, context.Context, *setclient.Set, Request) ([]string, error) {
	return func(a api, ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
		return a.send(ctx, set, appsetstatus.RequestSpec{Action: action, Release: request.Number, Reason: strings.TrimSpace(request.Reason)})
	}
}

func (a api) pause(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	reason := strings.TrimSpace(request.Reason)
	if reason != "" && appsetstatus.Reasoned(reason) == "" {
		return nil, setclient.Refusal(fmt.Sprintf("the reason is %q, which would mean that nothing is paused", reason))
	}
	return a.send(ctx, set, appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, Application: request.Application, Reason: reason})
}

func (a api) resume(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	return a.client.Resume(ctx, set, request.Application, answerTimeout)
}

func (a api) refresh(ctx context.Context, set *setclient.Set, _ Request) ([]string, error) {
	return []string{"A refresh of " + set.Name + " is asked for."}, a.client.Refresh(ctx, set)
}

func (a api) approve(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	if err := set.CheckApprovable(); err != nil {
		return nil, err
	}
	if len(request.Releases) == 0 {
		return nil, setclient.Refusal("nothing was approved: the request names no release")
	}
	waiting := map[string]appsetstatus.Entry{}
	for _, entry := range set.AwaitingApproval() {
		waiting[entry.Rollout.Approval.Release] = entry
	}
	var shown []appsetstatus.Entry
	for _, release := range request.Releases {
		entry, waits := waiting[release]
		if !waits {
			return nil, setclient.Refusal("nothing was approved: the release " + release + " no longer waits for an approval")
		}
		shown = append(shown, entry)
	}
	return a.send(ctx, set, setclient.ApprovalRequest(shown))
}

func (a api) confirm(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	digest, err := set.ConfirmationOf(request.Deletions)
	if err != nil {
		return nil, err
	}
	return a.send(ctx, set, appsetstatus.RequestSpec{Action: appsetstatus.ActionConfirm, Deletions: digest})
}

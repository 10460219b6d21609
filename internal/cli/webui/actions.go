package webui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// maxRequestBytes has room for the names of a large set's deletions.
const maxRequestBytes = 16 << 20

// actions return what to tell the user.
var actions = map[string]func(api, context.Context, *setclient.Set, Request) ([]string, error){
	"pause": api.pause, "resume": api.resume, "refresh": api.refresh, "approve": api.approve, "confirm": api.confirm,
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
	var lines []string
	set, err := a.client.Get(r.Context(), queryOf(r))
	switch {
	case err != nil:
	case string(set.UID) != request.UID:
		err = setclient.Refusal("nothing was done: another set has taken the place of the one that was shown")
	default:
		lines, err = action(a, r.Context(), set, request)
	}
	if err != nil {
		fault := faultOf(err)
		http.Error(w, fault.Message, fault.Code)
		return
	}
	writeJSON(w, lines)
}

func (a api) pause(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	reason := cmp.Or(strings.TrimSpace(request.Reason), setclient.DefaultPauseReason)
	if !setclient.Pauses(reason) {
		return nil, setclient.Refusal(fmt.Sprintf("the reason is %q, which would mean that nothing is paused", reason))
	}
	return a.client.Pause(ctx, set, request.Application, reason)
}

func (a api) resume(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	return a.client.Resume(ctx, set, request.Application)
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
	_, err := a.client.Approve(ctx, set, shown)
	return []string{setclient.ApprovalRecorded}, err
}

func (a api) confirm(ctx context.Context, set *setclient.Set, request Request) ([]string, error) {
	digest, err := set.ConfirmationOf(request.Deletions)
	if err != nil {
		return nil, err
	}
	line, err := a.client.Confirm(ctx, set, digest, view.Count(len(request.Deletions), "Application"))
	return []string{line}, err
}

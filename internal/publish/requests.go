package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/request"
)

// NoticeRequest says that one of the set's requests was created or deleted.
func (p *Publisher) NoticeRequest() { p.requestsChanged.Store(true) }

// MayHaveRequests reports whether any has been noticed since they were last read.
func (p *Publisher) MayHaveRequests() bool { return p.requestsChanged.Load() }

// AnswerRequests answers those that are open, and returns the record. It asks the API server, since a cache that lacks
// a rollback would let the bad release out again.
func (p *Publisher) AnswerRequests(ctx context.Context, history release.History, gates func() []string) (request.Record, error) {
	if changed := p.requestsChanged.Swap(false); !changed && p.requests != nil {
		return *p.requests, nil
	}
	record, err := p.answerRequests(ctx, history, gates)
	if p.requests = &record; err != nil {
		p.requestsChanged.Store(true)
	}
	return record, err
}

func (p *Publisher) answerRequests(ctx context.Context, history release.History, gates func() []string) (request.Record, error) {
	var list appsetstatus.ApplicationSetRequestList
	if err := p.API.List(ctx, &list, client.InNamespace(p.set.Namespace), client.MatchingLabels{appsetstatus.LabelSetUID: string(p.set.UID)}); err != nil {
		return nil, fmt.Errorf("reading the requests: %w", err)
	}
	record := request.NewRecord(list.Items)
	for i := range record {
		if record[i].Status.Result != "" {
			continue
		}
		answer := record.Answer(i, history, gates())
		patch, _ := json.Marshal(map[string]appsetstatus.RequestStatus{"status": answer}) // Plain data always encodes.
		if err := p.API.Status().Patch(ctx, record[i].DeepCopy(), client.RawPatch(types.MergePatchType, patch)); err != nil {
			return nil, fmt.Errorf("answering the request %s: %w", record[i].Name, err)
		}
		record[i].Status, p.urgent = answer, true
		p.announceAnswer(ctx, &record[i])
	}
	// In order, so that no rollback outlives the request that ended it.
	for _, spare := range record.Spare() {
		if p.API.Delete(ctx, &spare) != nil {
			break
		}
		record = slices.DeleteFunc(record, func(r appsetstatus.ApplicationSetRequest) bool { return r.Name == spare.Name })
	}
	return record, nil
}

func (p *Publisher) announceAnswer(ctx context.Context, r *appsetstatus.ApplicationSetRequest) {
	eventType, reason, message := corev1.EventTypeNormal, string(r.Spec.Action), r.Status.Message
	if r.Status.Result == appsetstatus.RequestRefused {
		reason, message = "RequestRefused", string(r.Spec.Action)+" is refused: "+message
	}
	if r.Status.Result == appsetstatus.RequestRefused || r.Spec.Action == appsetstatus.ActionFail || r.Spec.Action == appsetstatus.ActionRollBack {
		eventType = corev1.EventTypeWarning
	}
	if r.Spec.By != "" {
		message += " (" + r.Spec.By + ")"
	}
	p.tell(ctx, eventType, reason, message)
}

package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/request"
)

// A request takes effect in the pass that reads it, and gets its answer after the status that shows the effect. So
// whoever has the answer finds the Applications written.

// storedRequests is what is known of a set's requests.
type storedRequests struct {
	record request.Record
	// answered is how many of them have their answer in the cluster. The others have it only here.
	answered int
	facts    request.Facts
}

// NoticeRequest says that one of the set's requests was created or deleted.
func (p *Publisher) NoticeRequest() { p.requestsChanged.Store(true) }

// Requests returns the record, with the answers that the open ones are going to get. It asks the API server, since a
// cache that lacks a pause or a rollback would let a bad release out.
func (p *Publisher) Requests(ctx context.Context, facts func() (request.Facts, error)) (request.Record, error) {
	if changed := p.requestsChanged.Swap(false); changed || p.requests == nil {
		if err := p.readRequests(ctx, facts); err != nil {
			p.requestsChanged.Store(true)
			return nil, err
		}
	}
	return p.requests.record, nil
}

func (p *Publisher) readRequests(ctx context.Context, facts func() (request.Facts, error)) error {
	var list appsetstatus.ApplicationSetRequestList
	err := p.API.List(ctx, &list, client.InNamespace(p.set.Namespace), client.MatchingLabels{appsetstatus.LabelSetUID: string(p.set.UID)})
	if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) { // Without their CRD there are none.
		return fmt.Errorf("reading the requests: %w", err)
	}
	read := &storedRequests{record: request.NewRecord(list.Items)}
	for read.answered < len(read.record) && read.record[read.answered].Status.Result != "" {
		read.answered++
	}
	if read.answered < len(read.record) {
		if read.facts, err = facts(); err != nil {
			return err
		}
		read.facts.Verified, read.facts.Confirmed = p.VerifiedRequests, map[string][]string{}
		if p.requests != nil {
			maps.Copy(read.facts.Confirmed, p.requests.facts.Confirmed)
		}
		read.decide()
	}
	p.requests = read
	return nil
}

func (s *storedRequests) decide() {
	for i := s.answered; i < len(s.record); i++ {
		s.record[i].Status = s.record.Answer(i, s.facts)
	}
}

func (p *Publisher) hasOpenRequests() bool {
	return p.requests != nil && p.requests.answered < len(p.requests.record)
}

// Paused reports whether the set's annotation, or a request that was read, pauses it.
func (p *Publisher) Paused() bool {
	return appsetstatus.Reasoned(p.set.Annotations[appsetstatus.AnnotationPaused]) != "" ||
		p.requests != nil && appsetstatus.PauseOf(p.requests.record.Pauses(p.Clock.Now()), "") != ""
}

// OpenConfirmation returns the digest in the last confirmation that has no answer yet. One that has is used up.
func (p *Publisher) OpenConfirmation() (digest string) {
	for _, open := range p.requests.record[p.requests.answered:] {
		if open.Spec.Action == appsetstatus.ActionConfirm {
			digest = open.Spec.Deletions
		}
	}
	return digest
}

// NoteConfirmed says that a plan has taken the open confirmation for these deletions.
func (p *Publisher) NoteConfirmed(names []string) {
	p.requests.facts.Confirmed[p.OpenConfirmation()] = names
	p.requests.decide()
}

// AnswerRequests stores the answers that [Publisher.Requests] has returned, and deletes the oldest requests.
func (p *Publisher) AnswerRequests(ctx context.Context) error {
	if !p.hasOpenRequests() {
		return nil
	}
	s := p.requests
	for ; s.answered < len(s.record); s.answered++ {
		if err := p.answer(ctx, &s.record[s.answered]); err != nil {
			p.requestsChanged.Store(true)
			return fmt.Errorf("answering the request %s: %w", s.record[s.answered].Name, err)
		}
	}
	s.facts = request.Facts{}
	// In order, so that no rollback or pause outlives the request that ended it.
	for _, spare := range s.record.Spare(p.Clock.Now()) {
		if err := p.API.Delete(ctx, &spare); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the old request %s: %w", spare.Name, err)
		}
	}
	return nil
}

func (p *Publisher) answer(ctx context.Context, r *appsetstatus.ApplicationSetRequest) error {
	if r.Spec.Action == appsetstatus.ActionRefresh {
		annotations := map[string]string{}
		maps.Copy(annotations, p.set.Annotations)
		annotations[argo.AnnotationSetRefresh] = r.Name
		if err := p.patchMetadata(ctx, jsonOperation{"add", "/metadata/annotations", annotations}); err != nil {
			return err
		}
	}
	patch, _ := json.Marshal(map[string]appsetstatus.RequestStatus{"status": r.Status}) // Plain data always encodes.
	if err := p.API.Status().Patch(ctx, r.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	eventType, reason, message := corev1.EventTypeNormal, string(r.Spec.Action), r.Status.Message
	if r.Status.Result == appsetstatus.RequestRefused {
		reason, message = "RequestRefused", string(r.Spec.Action)+" is refused: "+message
	}
	if r.Status.Result == appsetstatus.RequestRefused || r.Spec.Action == appsetstatus.ActionFail || r.Spec.Action == appsetstatus.ActionRollBack {
		eventType = corev1.EventTypeWarning
	}
	p.Tell(ctx, eventType, reason, message+"; asked by "+r.Requester())
	return nil
}

// RequestRollback asks in the controller's own name, and only once for each release that has failed.
func (p *Publisher) RequestRollback(ctx context.Context, failed, target int, reason string) error {
	made := &appsetstatus.ApplicationSetRequest{
		ObjectMeta: p.OwnedMeta("rollback-" + p.releaseSuffix(failed, 0)),
		Spec:       appsetstatus.RequestSpec{Action: appsetstatus.ActionRollBack, By: appsetstatus.ByController, Release: target, Reason: reason},
	}
	if slices.ContainsFunc(p.requests.record, func(r appsetstatus.ApplicationSetRequest) bool { return r.Name == made.Name }) {
		return nil
	}
	if err := client.IgnoreAlreadyExists(p.API.Create(ctx, made)); err != nil {
		return fmt.Errorf("asking for a rollback: %w", err)
	}
	return nil
}

package publish

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Previous is the last status of a set, with every entry that could be found.
type Previous struct {
	Status appsetstatus.Status
	// Doubted says that it was written in the other mode, or may lack something that came later.
	Doubted bool
}

// Previous returns the last status. It reads that from the set and its reports only once.
func (p *Publisher) Previous(ctx context.Context) (*Previous, error) {
	if p.previous != nil {
		return p.previous, nil
	}
	stored, err := p.listReports(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the reports: %w", err)
	}
	p.reports = reports{stored: make(map[string]*report, len(stored))}
	for i := range stored {
		p.reports.stored[stored[i].Name] = &report{Status: stored[i].Status, Shard: stored[i].Shard}
	}
	p.previous = recall(p.set.Status.Status, stored, p.Observing)
	p.sharder = sharder{}
	p.announced = p.previous.Status
	p.announced.Applications = nil
	if p.previous.Status.ObservedGeneration > 0 {
		p.unverified = new(p.set.Status.Status)
	}
	return p.previous, nil
}

// recall joins what is stored, and decides whether that can be relied on.
func recall(inSet appsetstatus.Status, stored []report, observing bool) *Previous {
	hasStatus := func(r report) bool { return r.Status != nil }
	inReport := slices.ContainsFunc(stored, hasStatus)
	// Nothing says which of the two is the later. An observer writes only the report.
	inBoth := inReport && inSet.ObservedGeneration > 0 && !observing
	if inBoth {
		stored = slices.DeleteFunc(slices.Clone(stored), hasStatus)
	}
	status := migrate(appsetstatus.Assemble(inSet, stored))
	otherMode := observing != (status.Comparison != nil)
	// Argo CD erases our fields from a set, but leaves a report.
	argoCameBetween := inReport && !observing && !hasOurArgoConditions(status)
	return &Previous{Status: status, Doubted: status.ObservedGeneration <= 0 || inBoth || otherMode || argoCameBetween || shardsLag(status)}
}

// shardsLag reports whether the entries lack deletions that the set says are held.
func shardsLag(status appsetstatus.Status) bool {
	if status.HeldDeletions == nil {
		return false
	}
	held := 0
	for i := range status.Applications {
		if status.Applications[i].DeletionHeld() {
			held++
		}
	}
	return held < status.HeldDeletions.Count
}

func (p *Publisher) listReports(ctx context.Context) ([]report, error) {
	owned := []client.ListOption{client.InNamespace(p.set.Namespace), client.MatchingLabels{appsetstatus.LabelSetUID: string(p.set.UID)}}
	known := &metav1.PartialObjectMetadataList{}
	known.SetGroupVersionKind(appsetstatus.GroupVersion.WithKind("ApplicationSetReportList"))
	// Most sets have none, and the cache knows that without a request.
	err := p.Cache.List(ctx, known, owned...)
	var list appsetstatus.ApplicationSetReportList
	expected := len(known.Items) > 0 || p.set.Status.Summary.Omitted > 0 || !holdsOurFields(p.set)
	if err == nil && expected {
		err = p.API.List(ctx, &list, owned...)
	}
	return list.Items, err
}

// Verify must precede the first write. A new leader's cache may lack the last status of the one before, and with it a hold.
func (p *Publisher) Verify(ctx context.Context) error {
	if p.unverified == nil {
		return nil
	}
	live, err := p.readSet(ctx)
	if err != nil {
		return err
	}
	loaded, stored := *p.unverified, live.Status.Status
	loaded.Conditions, stored.Conditions = nil, nil
	p.unverified = nil
	if reflect.DeepEqual(loaded, stored) {
		return nil
	}
	p.remember(live, live.ObjectMeta)
	p.previous = nil
	return ErrOutdated
}

// readSet asks the API server.
func (p *Publisher) readSet(ctx context.Context) (*argo.ApplicationSet, error) {
	live := &argo.ApplicationSet{}
	if err := p.API.Get(ctx, client.ObjectKeyFromObject(p.set), live); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the set: %w", err)
	}
	if live.UID != p.set.UID {
		return nil, ErrOutdated
	}
	return live, nil
}

package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

const (
	// concurrentReports is small because each is large.
	concurrentReports = 4
	maxShardDelay     = 30 * time.Second
)

type report = appsetstatus.ApplicationSetReport

func reportMetadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(appsetstatus.GroupVersion.WithKind("ApplicationSetReport"))
	return object
}

// loadStatus reads the last status from the set and its reports, once.
func (r *reconciler) loadStatus(ctx context.Context, set *argo.ApplicationSet, state *setState) error {
	if state.status != nil {
		return nil
	}
	var list appsetstatus.ApplicationSetReportList
	owned := []client.ListOption{client.InNamespace(set.Namespace), client.MatchingLabels{appsetstatus.LabelSetUID: string(set.UID)}}
	known := &metav1.PartialObjectMetadataList{}
	known.SetGroupVersionKind(appsetstatus.GroupVersion.WithKind("ApplicationSetReportList"))
	// Most sets have none, and the cache knows that without a request.
	err := r.cache.List(ctx, known, owned...)
	if err == nil && (len(known.Items) > 0 || set.Status.Summary.Omitted > 0) {
		err = r.api.List(ctx, &list, owned...)
	}
	if err != nil {
		return fmt.Errorf("reading the reports: %w", err)
	}
	state.reports = make(map[string]*report, len(list.Items))
	for _, stored := range list.Items {
		state.reports[stored.Name] = &report{Status: stored.Status, Shard: stored.Shard}
	}
	if r.config.Mode == Manage && set.Status.ObservedGeneration > 0 {
		// The set's own status is the later one; a report with a status is left over.
		list.Items = slices.DeleteFunc(list.Items, func(stored report) bool { return stored.Status != nil })
	}
	status := appsetstatus.Assemble(set.Status.Status, list.Items)
	state.status, state.announced = &status, status
	return nil
}

// reportsInPlaceOfSet returns the reports for a set that can hold none of our fields.
func (p *pass) reportsInPlaceOfSet(status appsetstatus.Status, shards []appsetstatus.Shard) []*report {
	status.Conditions = nil
	head := p.newReport("status")
	head.Status = &status
	return append(p.shardReports(shards), head)
}

func (p *pass) shardReports(shards []appsetstatus.Shard) []*report {
	reports := make([]*report, len(shards))
	for i := range shards {
		reports[i] = p.newReport("shard-" + strconv.Itoa(i))
		reports[i].Labels[appsetstatus.LabelShard] = strconv.Itoa(i)
		reports[i].Shard = &shards[i]
	}
	return reports
}

func (p *pass) newReport(suffix string) *report {
	prefix := p.set.Name
	if room := validation.DNS1123SubdomainMaxLength - len("-shard-1000000"); len(prefix) > room {
		sum := sha256.Sum256([]byte(prefix))
		prefix = fmt.Sprintf("%s-%x", strings.TrimRight(prefix[:room-17], ".-"), sum[:8])
	}
	owner := apply.OwnerReference(p.set)
	owner.BlockOwnerDeletion = nil // It would take the right to update the set's finalizers, which an observer lacks.
	return &report{ObjectMeta: metav1.ObjectMeta{
		Namespace: p.set.Namespace, Name: prefix + "-" + suffix,
		Labels:          map[string]string{appsetstatus.LabelSetUID: string(p.set.UID)},
		OwnerReferences: []metav1.OwnerReference{owner},
	}}
}

func (p *pass) changedReports(wanted []*report) (changed []*report) {
	for _, next := range wanted {
		stored := p.state.reports[next.Name]
		if stored != nil && sameContent(stored, next) {
			p.state.reports[next.Name] = next // It shares its entries with the status, so the older copy can go.
		} else {
			changed = append(changed, next)
		}
	}
	return changed
}

func (p *pass) writeReports(ctx context.Context, changed []*report) (err error) {
	started := time.Now()
	errs := make([]error, len(changed))
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), concurrentReports, len(changed), func(i int) {
		errs[i] = p.writeReport(ctx, changed[i], p.state.reports[changed[i].Name] != nil)
	})
	for i, next := range changed {
		p.state.reports[next.Name] = next
		if errs[i] != nil {
			p.state.reports[next.Name] = &report{} // It may exist, with any content.
			err = fmt.Errorf("writing the report %s: %w", next.Name, errs[i])
		}
	}
	if len(changed) > concurrentReports {
		p.state.shardsQuietUntil = time.Now().Add(min(10*time.Since(started), maxShardDelay))
	}
	return err
}

// sameContent compares a status as JSON, where an empty list and none are the same. Shards are too large for that, and
// entries have no empty lists.
func sameContent(a, b *report) bool {
	encodedA, errA := json.Marshal(a.Status)
	encodedB, errB := json.Marshal(b.Status)
	return errors.Join(errA, errB) == nil && slices.Equal(encodedA, encodedB) && reflect.DeepEqual(a.Shard, b.Shard)
}

func (p *pass) writeReport(ctx context.Context, next *report, exists bool) error {
	if exists {
		if err := p.replaceReport(ctx, next); !apierrors.IsNotFound(err) {
			return err
		}
	}
	err := p.api.Create(ctx, next.DeepCopy())
	if apierrors.IsAlreadyExists(err) {
		return p.replaceReport(ctx, next)
	}
	return err
}

// replaceReport needs no resource version, since a report has one writer and no content worth keeping.
func (p *pass) replaceReport(ctx context.Context, next *report) error {
	content := jsonOperation{"add", "/shard", next.Shard}
	if next.Status != nil {
		content = jsonOperation{"add", "/status", next.Status}
	}
	body, err := json.Marshal([]jsonOperation{
		{"add", "/metadata/labels", next.Labels}, {"add", "/metadata/ownerReferences", next.OwnerReferences}, content,
	})
	if err != nil {
		return err
	}
	return p.api.Patch(ctx, p.reportNamed(next.Name), client.RawPatch(types.JSONPatchType, body))
}

func (p *pass) reportNamed(name string) *metav1.PartialObjectMetadata {
	object := reportMetadata()
	object.Namespace, object.Name = p.set.Namespace, name
	return object
}

func (p *pass) deleteSpareReports(ctx context.Context, wanted []*report) error {
	for name := range p.state.reports {
		if slices.ContainsFunc(wanted, func(next *report) bool { return next.Name == name }) {
			continue
		}
		if err := p.api.Delete(ctx, p.reportNamed(name)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the spare report %s: %w", name, err)
		}
		delete(p.state.reports, name)
	}
	return nil
}

package publish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
)

const (
	// Writing more than manyShards is worth putting off, for up to maxShardDelay.
	manyShards    = 4
	maxShardDelay = 30 * time.Second
)

type report = appsetstatus.ApplicationSetReport

// reports is what is known of a set's stored reports.
type reports struct {
	// stored has an empty report for one that may exist with any content.
	stored map[string]*report
	// behind says that the shards lack changes, which may wait until quietUntil.
	behind     bool
	quietUntil time.Time
}

// ReportMetadata returns an object for the metadata of a report.
func ReportMetadata(namespace, name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	object.SetGroupVersionKind(appsetstatus.GroupVersion.WithKind("ApplicationSetReport"))
	return object
}

// NoticeReport says that one of the set's reports was created or deleted, perhaps by somebody else.
func (p *Publisher) NoticeReport(name string, exists bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.noticedReports == nil {
		p.noticedReports = map[string]bool{}
	}
	p.noticedReports[name] = exists
}

func (p *Publisher) applyNoticedReports() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for name, exists := range p.noticedReports {
		if known := p.reports.stored[name] != nil; known != exists {
			p.reports.stored[name] = &report{}
		}
	}
	p.noticedReports = nil
}

// reportsInPlaceOfSet returns the reports for a set that can hold none of our fields.
func (p *Publisher) reportsInPlaceOfSet(status appsetstatus.Status, shards []appsetstatus.Shard) []*report {
	status.Conditions = nil
	head := p.newReport("status")
	head.Status = &status
	return append(p.shardReports(shards), head)
}

func (p *Publisher) shardReports(shards []appsetstatus.Shard) []*report {
	reports := make([]*report, len(shards))
	for i := range shards {
		reports[i] = p.newReport("shard-" + strconv.Itoa(i))
		reports[i].Labels[appsetstatus.LabelShard] = strconv.Itoa(i)
		reports[i].Shard = &shards[i]
	}
	return reports
}

func (p *Publisher) newReport(suffix string) *report { return &report{ObjectMeta: p.OwnedMeta(suffix)} }

// OwnedMeta is that of an object that belongs to the set.
func (p *Publisher) OwnedMeta(suffix string) metav1.ObjectMeta {
	prefix := p.set.Name
	if room := validation.DNS1123SubdomainMaxLength - max(len("-shard-1000000"), len(suffix)+1); len(prefix) > room {
		prefix = strings.TrimRight(prefix[:room-17], ".-") + "-" + fingerprint.Hex(prefix, 8)
	}
	return metav1.ObjectMeta{
		Namespace: p.set.Namespace, Name: prefix + "-" + suffix,
		Labels:          map[string]string{appsetstatus.LabelSetUID: string(p.set.UID)},
		OwnerReferences: argo.OwnedBy(p.set),
	}
}

func (r *reports) changed(wanted []*report) (changed []*report) {
	for _, next := range wanted {
		if stored := r.stored[next.Name]; stored != nil && sameContent(stored, next) {
			r.stored[next.Name] = next // It shares its entries with the status, so the older copy can go.
		} else {
			changed = append(changed, next)
		}
	}
	return changed
}

// sameContent compares a status as JSON, where an empty list and none are the same. Shards are too large for that, and
// entries have no empty lists.
func sameContent(a, b *report) bool {
	encodedA, errA := json.Marshal(a.Status)
	encodedB, errB := json.Marshal(b.Status)
	return errors.Join(errA, errB) == nil && slices.Equal(encodedA, encodedB) && reflect.DeepEqual(a.Shard, b.Shard)
}

func (p *Publisher) writeReports(ctx context.Context, changed []*report) (err error) {
	started := p.Clock.Now()
	errs := make([]error, len(changed))
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), p.ConcurrentReports, len(changed), func(i int) {
		errs[i] = p.writeReport(ctx, changed[i], p.reports.stored[changed[i].Name] != nil)
	})
	for i, next := range changed {
		p.reports.stored[next.Name] = next
		if errs[i] != nil {
			p.reports.stored[next.Name] = &report{}
			err = fmt.Errorf("writing the report %s: %w", next.Name, errs[i])
		}
	}
	if len(changed) > manyShards {
		p.reports.quietUntil = p.Clock.Now().Add(min(10*p.Clock.Since(started), maxShardDelay))
	}
	return err
}

func (p *Publisher) writeReport(ctx context.Context, next *report, mayExist bool) error {
	if mayExist {
		if err := p.replaceReport(ctx, next); !apierrors.IsNotFound(err) {
			return err
		}
	}
	err := p.API.Create(ctx, next.DeepCopy())
	if apierrors.IsAlreadyExists(err) {
		return p.replaceReport(ctx, next)
	}
	return err
}

// replaceReport needs no resource version, since a report has one writer and no content worth keeping.
func (p *Publisher) replaceReport(ctx context.Context, next *report) error {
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
	return p.API.Patch(ctx, ReportMetadata(next.Namespace, next.Name), client.RawPatch(types.JSONPatchType, body))
}

func (p *Publisher) deleteSpareReports(ctx context.Context, wanted []*report) error {
	spare := maps.Clone(p.reports.stored)
	for _, next := range wanted {
		delete(spare, next.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(spare)) {
		if err := p.Verify(ctx); err != nil {
			return err
		}
		if err := p.API.Delete(ctx, ReportMetadata(p.set.Namespace, name)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the spare report %s: %w", name, err)
		}
		delete(p.reports.stored, name)
	}
	return nil
}

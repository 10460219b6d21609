package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// The record is an annotation of a report of its own. No CRD prunes that, it is there in both modes, and writing it
// touches neither the set nor anything that a parent Application syncs.
const (
	recordAnnotation = "appsetstatus.io/notified"
	recordSuffix     = "-notified"
	// maxRecordBytes is a little under what Kubernetes allows for annotations.
	maxRecordBytes = 250 << 10
)

// record is what has been told of a set, by topic and recipient, or by commit.
type record map[string]*recordEntry

// recordEntry does not change once it is in a record. Each topic uses some of its fields.
type recordEntry struct {
	// Failures are those of an incident in the order of telling, and Triggers what its recipient subscribed to.
	Failures []sentFailure `json:"failures,omitempty"`
	Triggers trigger       `json:"triggers,omitempty"`
	// Count is the length of a list of approvals or deletions, and Marks the smallest digests of its items.
	Count int      `json:"count,omitempty"`
	Marks []string `json:"marks,omitempty"`
	// Release is a digest of what a finished rollout deployed, and SyncedAt the end of its last sync.
	Release  string    `json:"release,omitempty"`
	SyncedAt time.Time `json:"syncedAt,omitzero"`
	// State is that of a commit. One that failed has the cause in Failures, and a digest of the rest in Marks.
	// One that is pending has the position of its wave in Count.
	State scm.CommitState `json:"state,omitempty"`
	// Link is a digest of a preview's URL, and Expired says that the preview has.
	Link    string `json:"link,omitempty"`
	Expired bool   `json:"expired,omitempty"`
	// SHA and Branch, a digest, let a later commit of the branch end the wait of a pending one.
	SHA    string `json:"sha,omitempty"`
	Branch string `json:"branch,omitempty"`
	// FailedBefore is the Unix time of the last comparison that failed before a pending commit came.
	FailedBefore int64 `json:"failedBefore,omitempty"`
	// DefaultBranch is that of a commit's repository, in an entry of its own.
	DefaultBranch string `json:"defaultBranch,omitempty"`
}

type cause struct {
	Stage  appsetstatus.Stage  `json:"stage"`
	Reason appsetstatus.Reason `json:"reason"`
}

type sentFailure struct {
	cause
	Count    int       `json:"count,omitempty"`
	Examples []example `json:"examples,omitempty"`
	// Over says that it has ended, so that its return is news.
	Over bool `json:"over,omitempty"`
}

type example struct {
	Name   string `json:"name"`
	Origin string `json:"origin,omitempty"`
	// Message is a digest.
	Message string `json:"message,omitempty"`
}

func (m *recordEntry) equal(other *recordEntry) bool { return reflect.DeepEqual(m, other) }

func digest(parts ...string) string { return fingerprint.Hex(fmt.Sprintf("%q", parts), 5) }

func recordKey(topic trigger, to recipient) string { return topic.String() + " " + to.String() }

func (r record) recipients(topic trigger) (recipients []recipient) {
	prefix := topic.String() + " "
	for key := range r {
		if to, ok := strings.CutPrefix(key, prefix); ok {
			service, name, _ := strings.Cut(to, ":") // The key of a ConfigMap has no colon.
			recipients = append(recipients, recipient{Service: service, Recipient: name})
		}
	}
	return recipients
}

func (r record) set(key string, m *recordEntry) {
	if r[key] = m; m == nil {
		delete(r, key)
	}
}

// encode leaves out the Applications that were named if the record is too large with them.
func (r record) encode() string {
	encoded, _ := json.Marshal(r) // Plain data always encodes.
	if len(encoded) <= maxRecordBytes {
		return string(encoded)
	}
	bare := record{}
	for key, m := range r {
		bare[key] = new(*m)
		bare[key].Failures = nil
		for _, failure := range m.Failures {
			failure.Examples = nil
			bare[key].Failures = append(bare[key].Failures, failure)
		}
	}
	encoded, _ = json.Marshal(bare)
	return string(encoded)
}

// decodeRecord drops what somebody has spoilt, at the price of telling it again.
func decodeRecord(encoded string) record {
	var stored record
	_ = json.Unmarshal([]byte(encoded), &stored)
	r := record{}
	for key, m := range stored {
		r.set(key, m)
	}
	return r
}

func recordName(set *argo.ApplicationSet) string {
	name := set.Name
	if room := validation.DNS1123SubdomainMaxLength - len(recordSuffix); len(name) > room {
		sum := "-" + digest(name)
		name = strings.TrimRight(name[:room-len(sum)], ".-") + sum
	}
	return name + recordSuffix
}

// loadRecord asks the API server, since a new leader's cache may lack the last write of the one before. It lists,
// because the controller has no right to get a report.
func loadRecord(ctx context.Context, api client.Reader, set *argo.ApplicationSet) (record, error) {
	var found appsetstatus.ApplicationSetReportList
	if err := api.List(ctx, &found, client.InNamespace(set.Namespace), client.MatchingFields{"metadata.name": recordName(set)}); err != nil {
		return nil, err
	}
	if len(found.Items) == 0 || found.Items[0].Labels[appsetstatus.LabelNotified] != string(set.UID) {
		return record{}, nil
	}
	return decodeRecord(found.Items[0].Annotations[recordAnnotation]), nil
}

// saveRecord deletes the report for an empty record.
func saveRecord(ctx context.Context, api client.Writer, set *argo.ApplicationSet, r record) error {
	report := &appsetstatus.ApplicationSetReport{ObjectMeta: metav1.ObjectMeta{
		Namespace: set.Namespace, Name: recordName(set), OwnerReferences: argo.OwnedBy(set),
		Labels:      map[string]string{appsetstatus.LabelNotified: string(set.UID)},
		Annotations: map[string]string{recordAnnotation: r.encode()},
	}}
	if len(r) == 0 {
		return client.IgnoreNotFound(api.Delete(ctx, report))
	}
	patch, err := json.Marshal(report)
	if err != nil {
		return err
	}
	if err := api.Patch(ctx, report.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); !apierrors.IsNotFound(err) {
		return err
	}
	return api.Create(ctx, report)
}

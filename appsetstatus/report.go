package appsetstatus

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// LabelSetUID is on every release and request, and on every report that has a status or a shard, with the UID of its set.
	LabelSetUID = "appsetstatus.io/set-uid"
	// LabelShard is on each report that has a shard, with its index.
	LabelShard = "appsetstatus.io/shard"
	// LabelNotified is on the report that records what was told of a set, in place of the other two.
	LabelNotified = "appsetstatus.io/notified"
)

// GroupVersion is the API group and version of [ApplicationSetReport].
var GroupVersion = schema.GroupVersion{Group: "appsetstatus.io", Version: "v1alpha1"}

// ApplicationSetReport holds what does not fit in an ApplicationSet, which owns it. It has either a status or a shard.
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=appsetreport
// +kubebuilder:printcolumn:name=Set,type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name=Total,type=integer,JSONPath=`.status.summary.total`
// +kubebuilder:printcolumn:name=Failed,type=integer,JSONPath=`.status.summary.failed`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ApplicationSetReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The status of a set that cannot hold it: in observe mode, or while its CRD lacks the fields.
	Status *Status `json:"status,omitempty"`
	// A part of the entries of a set that has too many for one object.
	Shard *Shard `json:"shard,omitempty"`
}

// Shard holds the entries whose names hash to its index.
// +kubebuilder:object:generate=true
type Shard struct {
	Index int `json:"index"`
	// How many shards the set has.
	Count int `json:"count"`
	// Sorted by name.
	Applications []Entry `json:"applications,omitempty"`
}

// ApplicationSetReportList is a list of reports.
// +kubebuilder:object:root=true
type ApplicationSetReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ApplicationSetReport `json:"items"`
}

// AddToScheme registers the kinds of this group.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ApplicationSetReport{}, &ApplicationSetReportList{}, &ApplicationSetRelease{}, &ApplicationSetReleaseList{},
		&ApplicationSetRequest{}, &ApplicationSetRequestList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Assemble joins the status in a set with the set's reports, wherever the controller's mode put it. The result has the
// set's conditions, and every entry that could be found: Summary.Omitted counts those that could not.
func Assemble(inSet Status, reports []ApplicationSetReport) Status {
	status := inSet
	for i := range reports {
		if reports[i].Status != nil {
			status = *reports[i].Status
			status.Conditions = inSet.Conditions
		}
	}
	if status.Summary.Omitted == 0 {
		return status
	}
	status.Applications = slices.Clone(status.Applications)
	listed := make(map[string]bool, status.Summary.Total)
	for i := range status.Applications {
		listed[status.Applications[i].Name] = true
	}
	for _, shard := range shardsOf(reports) {
		for _, entry := range shard.Applications {
			// After a set has shrunk, its spare shards linger for a moment with entries that are gone.
			if !listed[entry.Name] && len(status.Applications) < status.Summary.Total {
				listed[entry.Name] = true
				status.Applications = append(status.Applications, entry)
			}
		}
	}
	sortEntries(status.Applications)
	status.Summary.Omitted = max(0, status.Summary.Total-len(status.Applications))
	return status
}

// shardsOf returns the shards by index, which puts spare ones last.
func shardsOf(reports []ApplicationSetReport) (shards []*Shard) {
	for i := range reports {
		if reports[i].Shard != nil {
			shards = append(shards, reports[i].Shard)
		}
	}
	slices.SortFunc(shards, func(a, b *Shard) int { return a.Index - b.Index })
	return shards
}

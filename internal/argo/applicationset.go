package argo

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/jsonscan"
)

// ApplicationSet keeps its spec undecoded: one malformed set must not break the watch on all of them.
// +kubebuilder:object:root=true
type ApplicationSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   json.RawMessage `json:"spec"`
	Status SetStatus       `json:"status,omitzero"`

	// Unreadable, unless empty, says why there is nothing but the metadata.
	Unreadable string `json:"-"`
}

// ApplicationSetList is a list of ApplicationSets.
// +kubebuilder:object:root=true
type ApplicationSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ApplicationSet `json:"items"`
}

// WithoutStatus returns a copy for those who keep a version of the set, and would otherwise keep an old status with it.
func (s *ApplicationSet) WithoutStatus() *ApplicationSet {
	return &ApplicationSet{TypeMeta: s.TypeMeta, ObjectMeta: s.ObjectMeta, Spec: s.Spec, Unreadable: s.Unreadable}
}

// ParseSpec decodes the spec.
func (s *ApplicationSet) ParseSpec() (*SetSpec, error) {
	if err := CheckNesting("spec", s.Spec); err != nil {
		return nil, err
	}
	var spec SetSpec
	if err := json.Unmarshal(s.Spec, &spec); err != nil {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, "spec: %v", err)
	}
	return &spec, nil
}

// MaxNesting is far below the depth at which clients, and the API server's own lists, fail on an object.
const MaxNesting = 200

// CheckNesting returns a LimitExceeded error for a field that is nested too deeply.
func CheckNesting(field string, value json.RawMessage) error {
	if _, depth := jsonscan.Measure(value); depth > MaxNesting {
		return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%s: nested %d levels deep, but the limit is %d, which no flag changes", field, depth, MaxNesting)
	}
	return nil
}

// SetSpec is the spec of an ApplicationSet.
type SetSpec struct {
	// Generators are decoded one by one, so that a malformed one fails alone.
	Generators                   []json.RawMessage  `json:"generators"`
	Template                     json.RawMessage    `json:"template"`
	TemplatePatch                string             `json:"templatePatch,omitempty"`
	GoTemplate                   bool               `json:"goTemplate,omitempty"`
	GoTemplateOptions            []string           `json:"goTemplateOptions,omitempty"`
	SyncPolicy                   SetSyncPolicy      `json:"syncPolicy,omitzero"`
	Strategy                     Strategy           `json:"strategy,omitzero"`
	PreservedFields              PreservedFields    `json:"preservedFields,omitzero"`
	IgnoreApplicationDifferences []IgnoreDifference `json:"ignoreApplicationDifferences,omitempty"`
}

// TemplateMetadata returns the metadata of the template, unrendered.
func (s *SetSpec) TemplateMetadata() metav1.ObjectMeta {
	var template metav1.PartialObjectMetadata
	_ = json.Unmarshal(s.Template, &template) // A malformed template fails its rows.
	return template.ObjectMeta
}

// SetSyncPolicy says what the controller may do to a set's Applications.
type SetSyncPolicy struct {
	ApplicationsSync            string `json:"applicationsSync,omitempty"`
	PreserveResourcesOnDeletion bool   `json:"preserveResourcesOnDeletion,omitempty"`
}

// PreservedFields lists the keys whose live value wins over the template's.
type PreservedFields struct {
	Annotations []string `json:"annotations,omitempty"`
	Labels      []string `json:"labels,omitempty"`
}

// IgnoreDifference names fields of Applications that an update leaves alone.
type IgnoreDifference struct {
	Name              string   `json:"name,omitempty"`
	JSONPointers      []string `json:"jsonPointers,omitempty"`
	JQPathExpressions []string `json:"jqPathExpressions,omitempty"`
}

// Strategy orders the updates and deletions in a set.
type Strategy struct {
	Type          string       `json:"type,omitempty"`
	DeletionOrder string       `json:"deletionOrder,omitempty"`
	RollingSync   *RollingSync `json:"rollingSync,omitempty"`
}

// RollingSync lists the steps of a rollout.
type RollingSync struct {
	Steps []Step `json:"steps,omitempty"`
}

// Step selects the Applications that go out together.
type Step struct {
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions,omitempty"`
	MaxUpdate        *intstr.IntOrString               `json:"maxUpdate,omitempty"`
}

// SetStatus is our status beside the fields that Argo CD writes.
// +kubebuilder:object:generate=true
type SetStatus struct {
	appsetstatus.Status `json:",inline"`

	Health            *Health        `json:"health,omitempty"`
	Resources         []Resource     `json:"resources,omitempty"`
	ResourcesCount    int            `json:"resourcesCount,omitempty"`
	ApplicationStatus []RolloutEntry `json:"applicationStatus,omitempty"`
}

// Resource is an owned Application as Argo CD's UI lists it.
// +kubebuilder:object:generate=true
type Resource struct {
	Group     string  `json:"group,omitempty"`
	Version   string  `json:"version,omitempty"`
	Kind      string  `json:"kind,omitempty"`
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name,omitempty"`
	Status    string  `json:"status,omitempty"`
	Health    *Health `json:"health,omitempty"`
}

// RolloutEntry is an Application's progress under RollingSync.
// +kubebuilder:object:generate=true
type RolloutEntry struct {
	Application        string      `json:"application"`
	Status             string      `json:"status"`
	Message            string      `json:"message"`
	Step               string      `json:"step"`
	TargetRevisions    []string    `json:"targetRevisions"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// HealthOf is a set's status.health: it says whether the Applications were written, not whether they are healthy,
// unless the conditions mirror the verdict.
func HealthOf(conditions []appsetstatus.Condition) *Health {
	for _, rule := range [...]struct{ condition, health string }{
		{ConditionErrorOccurred, "Degraded"}, {ConditionRolloutProgressing, "Progressing"}, {ConditionResourcesUpToDate, "Healthy"},
	} {
		if condition := appsetstatus.FindCondition(conditions, rule.condition); condition.State().IsTrue() {
			return &Health{Status: rule.health, Message: condition.Message}
		}
	}
	return &Health{Status: "Unknown", Message: "Argo CD has not reported on the set yet"}
}

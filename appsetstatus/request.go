package appsetstatus

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

// ApplicationSetRequest asks the controller to do something with the set that owns it. Once it is answered, it is the
// record of that. It needs the label [LabelSetUID].
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=appsetrequest
// +kubebuilder:printcolumn:name=Set,type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name=Action,type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name=Release,type=integer,JSONPath=`.spec.release`
// +kubebuilder:printcolumn:name=By,type=string,JSONPath=`.spec.by`
// +kubebuilder:printcolumn:name=Result,type=string,JSONPath=`.status.result`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ApplicationSetRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request cannot be changed"
	Spec RequestSpec `json:"spec"`
	// +optional
	Status RequestStatus `json:"status,omitzero"`
}

// RequestSpec is what is asked for.
// +kubebuilder:object:generate=true
type RequestSpec struct {
	Action Action `json:"action"`
	// The user who asks. The chart's admission policy refuses any other name.
	// +kubebuilder:validation:MaxLength=1024
	By string `json:"by,omitempty"`
	// Why, or what a check has found.
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason,omitempty"`
	// For Pass, Fail, Promote and RollBack, the number of the release. Approve may have it.
	// +kubebuilder:validation:Minimum=0
	Release int `json:"release,omitempty"`
	// For Approve, the rollout.approval.release of each Application.
	Approvals []string `json:"approvals,omitempty"`
	// For Confirm, the digest of the held deletions.
	// +kubebuilder:validation:MaxLength=64
	Deletions string `json:"deletions,omitempty"`
	// For Pause and Resume, the Application in place of the whole set.
	// +kubebuilder:validation:MaxLength=253
	Application string `json:"application,omitempty"`
	// For Pause, how long it lasts from the creation of the request.
	// +kubebuilder:validation:Minimum=0
	Seconds int32 `json:"seconds,omitempty"`
	// For Pass and Fail, the name of the gate, and where to read more.
	// +kubebuilder:validation:MaxLength=63
	Gate string `json:"gate,omitempty"`
	// +kubebuilder:validation:MaxLength=512
	URL string `json:"url,omitempty"`
}

// Action is what a request asks for.
// +kubebuilder:validation:Enum=Approve;Pass;Fail;Promote;RollBack;EndRollback;Pause;Resume;Confirm;Refresh
type Action string

// The actions.
const (
	ActionApprove     Action = "Approve"
	ActionPass        Action = "Pass"
	ActionFail        Action = "Fail"
	ActionPromote     Action = "Promote"
	ActionRollBack    Action = "RollBack"
	ActionEndRollback Action = "EndRollback"
	ActionPause       Action = "Pause"
	ActionResume      Action = "Resume"
	ActionConfirm     Action = "Confirm"
	ActionRefresh     Action = "Refresh"
)

// ByController is the [RequestSpec.By] of the requests that the controller makes itself.
const ByController = "appsetstatus"

// RequestStatus is the controller's answer.
type RequestStatus struct {
	Result RequestResult `json:"result,omitempty"`
	// What was done, or why not.
	Message string `json:"message,omitempty"`
	// The order in which the set's requests were answered.
	Sequence int `json:"sequence,omitempty"`
	// Whether an admission policy has held the name in by to the user who made the request.
	Verified bool `json:"verified,omitempty"`
}

// Requester returns the name of whoever made the request, as far as it can be trusted.
func (r *ApplicationSetRequest) Requester() string {
	switch {
	case r.Spec.By == "":
		return "unknown"
	case !r.Status.Verified:
		return r.Spec.By + ", unverified"
	}
	return r.Spec.By
}

// Pause is one that a request has begun.
// +kubebuilder:object:generate=true
type Pause struct {
	// The Application, or nothing for the whole set.
	Application string `json:"application,omitempty"`
	// Why, and who asked for it.
	Reason string `json:"reason"`
	// When it ends by itself.
	Until *metav1.Time `json:"until,omitempty"`
}

// PauseOf returns why and until when an Application is paused, or without a name the set. It is empty if it is not.
func PauseOf(pauses []Pause, application string) string {
	for _, pause := range pauses {
		if pause.Application == application && pause.Until != nil {
			return pause.Reason + ", until " + phrase.Time(pause.Until.Time)
		} else if pause.Application == application {
			return pause.Reason
		}
	}
	return ""
}

// RequestResult is empty until the controller has answered.
type RequestResult string

// The results.
const (
	RequestDone    RequestResult = "Done"
	RequestRefused RequestResult = "Refused"
)

// ApplicationSetRequestList is a list of requests.
// +kubebuilder:object:root=true
type ApplicationSetRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ApplicationSetRequest `json:"items"`
}

package appsetstatus

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ApplicationSetRequest asks the controller to do something with a release of the set that owns it. Once it is answered,
// it is the record of that. It needs the label [LabelSetUID].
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
	// The number of the release. Resume needs none.
	Release int `json:"release,omitempty"`
	// For Approve, the rollout.approval.release of each Application, by its name.
	Approvals map[string]string `json:"approvals,omitempty"`
	// For Pass and Fail, the name of the gate, and where to read more.
	// +kubebuilder:validation:MaxLength=63
	Gate string `json:"gate,omitempty"`
	// +kubebuilder:validation:MaxLength=512
	URL string `json:"url,omitempty"`
}

// Action is what a request asks for.
// +kubebuilder:validation:Enum=Approve;Pass;Fail;Promote;RollBack;Resume
type Action string

// The actions.
const (
	ActionApprove  Action = "Approve"
	ActionPass     Action = "Pass"
	ActionFail     Action = "Fail"
	ActionPromote  Action = "Promote"
	ActionRollBack Action = "RollBack"
	// ActionResume ends a rollback.
	ActionResume Action = "Resume"
)

// RequestStatus is the controller's answer.
type RequestStatus struct {
	Result RequestResult `json:"result,omitempty"`
	// What was done, or why not.
	Message string `json:"message,omitempty"`
	// The order in which the set's requests were answered.
	Sequence int `json:"sequence,omitempty"`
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

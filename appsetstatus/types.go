package appsetstatus

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Status is the present state of a set and of each Application in it.
// +kubebuilder:object:generate=true
type Status struct {
	// The generation of the set that this status describes; -1 until one was seen.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Exact counts, also when the list of Applications is cut.
	// +optional
	Summary Summary `json:"summary"`
	// Failures grouped by cause, largest first, at most 10.
	Failures []Failure `json:"failures,omitempty"`
	// Failed first, then progressing, then ready; by name within each.
	Applications []Entry `json:"applications,omitempty"`
	// Probable mistakes in the set that belong to no single Application.
	Warnings []string `json:"warnings,omitempty"`
	// Applications that are no longer generated and are not deleted yet.
	HeldDeletions *HeldDeletions `json:"heldDeletions,omitempty"`
	// The latest deletions that count together under max-deletions auto.
	LastDeletions []DeletionCount `json:"lastDeletions,omitempty"`
	// The revision that each generator read.
	Sources []Source `json:"sources,omitempty"`
	// The groups of a rollout, in order.
	Waves []Wave `json:"waves,omitempty"`
	// The newest release, and those that the groups run or wait for, newest first.
	Releases []Release `json:"releases,omitempty"`
	// Where the first sources of its Applications are now, in a set with releases.
	Heads []Head `json:"heads,omitempty"`
	// The release that the set is rolled back to, until it is resumed.
	RolledBackTo int `json:"rolledBackTo,omitempty"`
	// Why it was rolled back, and by whom.
	RollbackCause string `json:"rollbackCause,omitempty"`
	// The release that a rollback goes to, unless it names another.
	RollbackTarget int `json:"rollbackTarget,omitempty"`
	// The pauses that requests have begun.
	Pauses []Pause `json:"pauses,omitempty"`
	// The first sources that a release would have to pin, and that cannot be resolved.
	Unresolved []Unresolved `json:"unresolved,omitempty"`
	// The last revision stamp that was seen.
	Revision *Revision `json:"revision,omitempty"`
	// In observe mode, how Argo CD's Applications compare with those that would be made.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Present while another set depends on this one.
	Clusters *Clusters `json:"clusters,omitempty"`
	// The Applications of other sets that this one waits to take over.
	Claims []Claim `json:"claims,omitempty"`
	// The controller that keeps this status true.
	Controller *Controller `json:"controller,omitempty"`
	// The conditions of the set, sorted by type.
	Conditions []Condition `json:"conditions,omitempty"`
}

// Controller says how to find out whether a status is still kept true.
type Controller struct {
	// The Lease that the controller holds while it is active. Both are empty if it may hold none.
	LeaseNamespace string `json:"leaseNamespace,omitempty"`
	LeaseName      string `json:"leaseName,omitempty"`
	// The label selector of its shard. A set that no longer matches has left this controller.
	Selector string `json:"selector,omitempty"`
	// Whether it only observes because Argo CD's ApplicationSet controller has replicas.
	StandingBy bool `json:"standingBy,omitempty"`
}

// LeaseHolderPrefix starts the identity under which a controller holds its Lease. Argo CD's may hold the same Lease.
const LeaseHolderPrefix = "appsetstatus_"

// Summary counts the entries of a set.
type Summary struct {
	// +optional
	Total int `json:"total"`
	// +optional
	Ready int `json:"ready"`
	// +optional
	Progressing int `json:"progressing"`
	// +optional
	Failed int `json:"failed"`
	// Entries that are only in ApplicationSetReport objects.
	// +optional
	Omitted int `json:"omitted"`
}

// Failure is one cause, and the Applications that fail by it.
// +kubebuilder:object:generate=true
type Failure struct {
	Stage  Stage  `json:"stage"`
	Reason Reason `json:"reason"`
	Count  int    `json:"count"`
	// The first Applications by name.
	Examples []string `json:"examples,omitempty"`
	// The message of the first example.
	Message string `json:"message,omitempty"`
	// When the cause appeared.
	Since metav1.Time `json:"since"`
}

// Entry is the state of one Application.
// +kubebuilder:object:generate=true
type Entry struct {
	// The name of the Application, or its origin where no name could be rendered.
	Name string `json:"name"`
	// The element, Git file, cluster or pull request that it comes from.
	Origin string `json:"origin,omitempty"`
	// The value of the label that the controller's --owner-label names.
	Owner string `json:"owner,omitempty"`
	// ParametersGenerated, TemplateRendered, ResourcesApplied and Ready, in this order.
	Conditions []Condition `json:"conditions"`
	// What was applied as Argo CD would, but is probably a mistake.
	Warnings []string `json:"warnings,omitempty"`
	// Its place in a rollout.
	Rollout *Rollout `json:"rollout,omitempty"`
	// In observe mode, the fields in which the live Application differs from the one that would be made.
	Differences []string `json:"differences,omitempty"`
	// Present while the Application exists and no row is known to generate it.
	Deletion *Deletion `json:"deletion,omitempty"`
	// Whether it existed without an owner and was overwritten, at this generation of the set.
	Adopted bool `json:"adopted,omitempty"`
	// In observe mode, whether Argo CD has not made an expected change in time, so that it is judged as it is.
	Overdue bool `json:"overdue,omitempty"`
	// Why it does not count toward the verdict, if it or its cluster is excused.
	Excused string `json:"excused,omitempty"`
}

// Condition is metav1.Condition without observedGeneration, for which Argo CD's schema has no room.
// +kubebuilder:object:generate=true
type Condition struct {
	Type   string                 `json:"type"`
	Status metav1.ConditionStatus `json:"status"`
	Reason Reason                 `json:"reason"`
	// +optional
	Message string `json:"message,omitempty"`
	// When status last changed.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// HeldDeletions sums up the entries whose ResourcesApplied reason is DeletionHeld.
// +kubebuilder:object:generate=true
type HeldDeletions struct {
	Count int `json:"count"`
	// The first Applications by name.
	Examples []string `json:"examples,omitempty"`
	// Why they are held.
	Message string `json:"message"`
	// Identifies the list when it waits for a confirmation; empty when a failure holds it.
	Digest string `json:"digest,omitempty"`
}

// Source is a repository that a generator read.
type Source struct {
	// The generator, such as generators[0].git.
	Origin string `json:"origin"`
	// The address, without credentials.
	URL string `json:"url,omitempty"`
	// The branch or tag that was asked for.
	Revision string `json:"revision,omitempty"`
	// The commit that was read.
	Commit string `json:"commit,omitempty"`
}

// Revision is a value of the annotation appsetstatus.io/revision.
// +kubebuilder:object:generate=true
type Revision struct {
	Stamp string `json:"stamp"`
	// An Application is ready only if it was compared at or after this time.
	Since metav1.Time `json:"since"`
}

// Comparison counts the ways in which Argo CD's Applications differ from those that would be made.
type Comparison struct {
	// Applications that are as they would be made.
	Same int `json:"same"`
	// Applications with other fields.
	Different int `json:"different"`
	// Applications that would be created.
	Missing int `json:"missing"`
	// Applications that would be deleted.
	Extra int `json:"extra"`
	// Entries that failed, so that there is nothing to compare.
	Unknown int `json:"unknown"`
}

// Agrees reports whether a takeover would leave every Application as it is.
func (c Comparison) Agrees() bool {
	return c.Different+c.Missing+c.Extra+c.Unknown == 0
}

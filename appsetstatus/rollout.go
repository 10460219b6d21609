package appsetstatus

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Wave is one group of a rollout: a sync wave or a RollingSync step.
// +kubebuilder:object:generate=true
type Wave struct {
	// The sync wave, or the step counted from 1.
	Number int `json:"number"`
	Total  int `json:"total"`
	Ready  int `json:"ready"`
	Failed int `json:"failed"`
	// Whether it waits for an earlier group.
	Waiting bool `json:"waiting,omitempty"`
	// The newest release that all of its Applications have been given, in a set with releases.
	Release int `json:"release,omitempty"`
	// The last release that really changed what any of them deploys.
	Deployed int `json:"deployed,omitempty"`
	// Whether all of them run that release and are ready, whatever their soaks and gates.
	Running bool `json:"running,omitempty"`
	// When the last of their soaks ends.
	SoaksUntil *metav1.Time `json:"soaksUntil,omitempty"`
}

// Rollout is an Application's place in a rollout, and what the Application itself does not record about it. The digests
// are opaque. Losing them never sends a sync out of order.
// +kubebuilder:object:generate=true
type Rollout struct {
	// The sync wave, or the step counted from 1; absent when it matches no step.
	Wave *int `json:"wave,omitempty"`
	// A digest of the spec that was last seen.
	Spec string `json:"spec,omitempty"`
	// When the last sync started, if the spec has changed since. Such a sync may be tried again.
	SupersededSync *metav1.Time `json:"supersededSync,omitempty"`
	// A digest of what it was last synced to. It tells a change from drift, and from a release that changed nothing.
	Synced string `json:"synced,omitempty"`
	// Present while its sync depends on a refresh of the earlier groups.
	Refresh *RolloutRefresh `json:"refresh,omitempty"`
	// Its cluster or label value, in a set with lanes.
	Lane string `json:"lane,omitempty"`
	// The revisions of its sources that are deployed, separated by commas.
	Revision string `json:"revision,omitempty"`
	// The first Application of this set that it waits for.
	WaitsFor string `json:"waitsFor,omitempty"`
	// The last release that gave it another spec or pin, in a set with releases.
	Release int `json:"release,omitempty"`
	// The last release that really changed what it deploys.
	Deployed int `json:"deployed,omitempty"`
	// When it was given its release. It is absent once it has finished that.
	Since *metav1.Time `json:"since,omitempty"`
	// The earlier values of release that it had finished when it moved on.
	Finished []int `json:"finished,omitempty"`
	// The release that Argo CD last found to differ from what is deployed.
	Compared int `json:"compared,omitempty"`
	// The verdicts on what it deploys, if its template asks for gates.
	Gates []Gate `json:"gates,omitempty"`
	// Present while it is ready, if its template asks for a soak.
	Soak *Soak `json:"soak,omitempty"`
	// Its present release, if its template asks for an approval.
	Approval *Approval `json:"approval,omitempty"`
}

// Gate is the verdict of one check.
type Gate struct {
	Name    string      `json:"name"`
	Verdict GateVerdict `json:"verdict"`
	Message string      `json:"message,omitempty"`
	// Where to read more.
	URL string `json:"url,omitempty"`
}

// GateVerdict says whether a check lets a release go on.
type GateVerdict string

// The verdicts.
const (
	GatePending GateVerdict = "Pending"
	GatePassed  GateVerdict = "Passed"
	GateFailed  GateVerdict = "Failed"
)

// Soak is an unbroken time in which an Application has been ready.
// +kubebuilder:object:generate=true
type Soak struct {
	// A digest of the spec, the last sync and the health that it has had all that time.
	Of    string      `json:"of"`
	Since metav1.Time `json:"since"`
}

// Approval is one release of an Application that needs an approval.
// +kubebuilder:object:generate=true
type Approval struct {
	// A digest of the Application's name, spec and revisions, which a grant names.
	Release string `json:"release"`
	// The number of the release.
	Number int `json:"number,omitempty"`
	// Each source, with the revision that would be synced.
	Revisions []string `json:"revisions,omitempty"`
	// The first fields of the spec that would change. It is "the Application is created" for a new one.
	Changes []string `json:"changes,omitempty"`
	// When it was approved; absent while it waits.
	At *metav1.Time `json:"at,omitempty"`
	// Who approved it, where that is known.
	By string `json:"by,omitempty"`
	// Whether it has gone out, after which the approval lets nothing else out.
	Done bool `json:"done,omitempty"`
}

// Clusters is what a set tells the sets that depend on it.
// +kubebuilder:object:generate=true
type Clusters struct {
	// The resource version of the newest cluster Secret that its generators saw. It is absent if they use no clusters.
	Seen string `json:"seen,omitempty"`
	// An entry that holds every cluster: it failed before its own was known, or did not fit in the list.
	Unplaced string `json:"unplaced,omitempty"`
	// The clusters on which an Application is not done, sorted by server.
	Waiting []Cluster `json:"waiting,omitempty"`
}

// Cluster is one on which a set is not done.
type Cluster struct {
	Server string `json:"server"`
	// The first Application there that is not done.
	WaitsFor string `json:"waitsFor"`
	// Whether all of those are excused.
	Excused bool `json:"excused,omitempty"`
	// The newest release that all of those have finished, or gone beyond.
	Finished int `json:"finished,omitempty"`
}

// Claim asks another set to hand an Application over instead of deleting it.
type Claim struct {
	// The set that owns it.
	Set string `json:"set,omitempty"`
	// The Application. It is absent in a claim that stands for those that did not fit in the list.
	Name string `json:"name,omitempty"`
	// The Application of this set that takes over.
	By string `json:"by,omitempty"`
	// Whether that one is at fault, so that the claimed one must stay as it is.
	Blocked bool `json:"blocked,omitempty"`
	// What differs between the two, if they share only their name. The claimed one is then not handed over.
	Mismatch Mismatch `json:"mismatch,omitempty"`
}

// Mismatch is what keeps an Application from being the successor of another that has its name.
type Mismatch string

// The mismatches.
const (
	MismatchDestination Mismatch = "destination"
	MismatchProject     Mismatch = "project"
)

// RolloutRefresh is a round of refreshes, which makes sure that no earlier group has a commit still to notice.
// +kubebuilder:object:generate=true
type RolloutRefresh struct {
	// A digest of the revisions that the round confirms.
	Revisions string `json:"revisions"`
	// Only comparisons later than this count.
	After metav1.Time `json:"after"`
}

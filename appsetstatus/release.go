package appsetstatus

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Release sums up a numbered, unchanging snapshot of a set's Applications.
// +kubebuilder:object:generate=true
type Release struct {
	Number    int         `json:"number"`
	CreatedAt metav1.Time `json:"createdAt"`
	// Where its first sources were. Those that had moved since the release before come first.
	Heads []Head `json:"heads,omitempty"`
}

// Head is where a branch, a tag or a range of versions was found.
type Head struct {
	// The address, without credentials.
	URL   string `json:"url"`
	Chart string `json:"chart,omitempty"`
	// The branch, tag or range, as the template has it.
	Follows string `json:"follows,omitempty"`
	// The commit, version or digest.
	Revision string `json:"revision"`
	// The full name of the Git ref, and whether it is the default branch.
	Ref     string `json:"ref,omitempty"`
	Default bool   `json:"default,omitempty"`
	// The first line of the commit's message, and who wrote it.
	Subject string `json:"subject,omitempty"`
	Author  string `json:"author,omitempty"`
}

// String gives the revision, shortened, with the commit's subject and author or else the name of the source.
func (h Head) String() string {
	switch {
	case h.Subject != "":
		return ShortRevision(h.Revision) + " " + h.Subject + " (" + h.Author + ")"
	case h.Chart != "":
		return h.Chart + " " + h.Revision
	}
	return ShortRevision(h.Revision) + " of " + h.URL
}

// ShortRevision abbreviates a commit or a digest.
func ShortRevision(revision string) string {
	const commit, digest, short = 40, 64, 7
	if hash := revision[strings.IndexByte(revision, ':')+1:]; len(hash) == commit || len(hash) == digest {
		return revision[:len(revision)-len(hash)+short]
	}
	return revision
}

// IsNamed reports whether a targetRevision of the same repository follows the same thing.
func (h Head) IsNamed(revision string) bool {
	revision = cmp.Or(revision, "HEAD")
	return revision == cmp.Or(h.Follows, "HEAD") || h.Default && revision == "HEAD" ||
		slices.Contains([]string{revision, "refs/heads/" + revision, "refs/tags/" + revision}, h.Ref)
}

// Unresolved is a source whose revision the controller cannot find out.
type Unresolved struct {
	// The address, without credentials.
	URL     string `json:"url"`
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// ApplicationSetRelease stores a release of the ApplicationSet that owns it, or a part of a large one.
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=appsetrelease
// +kubebuilder:printcolumn:name=Set,type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name=Number,type=integer,JSONPath=`.spec.number`
// +kubebuilder:printcolumn:name=Subject,type=string,JSONPath=`.spec.heads[0].subject`
// +kubebuilder:printcolumn:name=Finished,type=date,JSONPath=`.status.finishedAt`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ApplicationSetRelease struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ReleaseSpec   `json:"spec"`
	Status ReleaseStatus `json:"status,omitempty"`
}

// ReleaseSpec never changes.
// +kubebuilder:object:generate=true
type ReleaseSpec struct {
	Release `json:",inline"`
	// Which part of the content this is, counted from 0, and how many there are.
	Part  int `json:"part"`
	Parts int `json:"parts"`
	// The specs of the Applications, as compressed JSON.
	Content []byte `json:"content"`
}

// ReleaseStatus is what became of a release.
// +kubebuilder:object:generate=true
type ReleaseStatus struct {
	// When every Application had finished it.
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
}

// ApplicationSetReleaseList is a list of releases.
// +kubebuilder:object:root=true
type ApplicationSetReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ApplicationSetRelease `json:"items"`
}

// Release returns nil for a release that the status does not list.
func (s *Status) Release(number int) *Release {
	if i := slices.IndexFunc(s.Releases, func(r Release) bool { return r.Number == number }); i >= 0 {
		return &s.Releases[i]
	}
	return nil
}

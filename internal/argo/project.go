package argo

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AppProject has only what a project demands of sources, destinations, commits and syncs, and which namespaces may use it.
// +kubebuilder:object:root=true
type AppProject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ProjectSpec `json:"spec"`
}

// AppProjectList is a list of AppProjects.
// +kubebuilder:object:root=true
type AppProjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AppProject `json:"items"`
}

// ProjectSpec holds a project's restrictions, signature policies, source namespaces and sync windows.
// +kubebuilder:object:generate=true
type ProjectSpec struct {
	SignatureKeys []SignatureKey `json:"signatureKeys,omitempty"`
	// SourceIntegrity stays raw so that a policy of a kind that we do not know can be refused.
	SourceIntegrity json.RawMessage `json:"sourceIntegrity,omitempty"`
	// SourceNamespaces holds globs, and regular expressions between slashes.
	SourceNamespaces []string     `json:"sourceNamespaces,omitempty"`
	SyncWindows      []SyncWindow `json:"syncWindows,omitempty"`
	// SourceRepos and Destinations hold globs, each of which a leading ! turns into a ban.
	SourceRepos  []string      `json:"sourceRepos,omitempty"`
	Destinations []Destination `json:"destinations,omitempty"`
}

// SyncWindow allows or denies the syncs of some Applications at some times.
// +kubebuilder:object:generate=true
type SyncWindow struct {
	Kind     string `json:"kind,omitempty"`
	Schedule string `json:"schedule,omitempty"`
	Duration string `json:"duration,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
	// These hold globs. Any one list must match, or with AndOperator each that is not empty.
	Applications []string `json:"applications,omitempty"`
	Namespaces   []string `json:"namespaces,omitempty"`
	Clusters     []string `json:"clusters,omitempty"`
	AndOperator  bool     `json:"andOperator,omitempty"`
}

// AdmitsNamespace reports whether an object in a namespace may use the project. The project's own namespace, which is
// Argo CD's, always may. A malformed pattern admits nothing.
func (p *AppProject) AdmitsNamespace(namespace string) bool {
	if namespace == "" || namespace == p.Namespace {
		return true
	}
	return slices.ContainsFunc(p.Spec.SourceNamespaces, func(pattern string) bool {
		if len(pattern) > 1 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/") {
			matched, err := regexp.MatchString(pattern[1:len(pattern)-1], namespace)
			return err == nil && matched
		}
		compiled, err := glob.Compile(pattern)
		return err == nil && compiled.Match(namespace)
	})
}

// SignatureKey is a GnuPG key that may sign commits.
type SignatureKey struct {
	KeyID string `json:"keyID"`
}

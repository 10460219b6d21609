package argo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A machine without zones would take every window for UTC.

	"github.com/gobwas/glob"
	"github.com/robfig/cron/v3"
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

// IsActive applies the zone's present offset to the whole window, as Argo CD does, and takes an unknown zone for UTC.
func (w SyncWindow) IsActive(now time.Time) (bool, error) {
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(w.Schedule)
	if err != nil {
		return false, fmt.Errorf("schedule: %w", err)
	}
	duration, err := time.ParseDuration(w.Duration)
	if err != nil {
		return false, fmt.Errorf("duration: %w", err)
	}
	wallClock := now.UTC()
	if zone, err := time.LoadLocation(w.TimeZone); err == nil {
		_, offset := now.In(zone).Zone()
		wallClock = wallClock.Add(time.Duration(offset) * time.Second)
	}
	return schedule.Next(wallClock.Add(-duration)).Before(wallClock), nil
}

// AdmitsNamespace reports whether an object in a namespace may use the project. The project's own namespace, which is
// Argo CD's, always may. A malformed pattern admits nothing.
func (p *AppProject) AdmitsNamespace(namespace string) bool {
	if namespace == "" || namespace == p.Namespace {
		return true
	}
	return slices.ContainsFunc(p.Spec.SourceNamespaces, func(pattern string) bool {
		matches, err := ParseNamespacePattern(pattern)
		return err == nil && matches(namespace)
	})
}

// ParseNamespacePattern reads a glob, or a regular expression between slashes.
func ParseNamespacePattern(pattern string) (matches func(string) bool, err error) {
	if len(pattern) > 1 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/") {
		expression, err := regexp.Compile(pattern[1 : len(pattern)-1])
		return expression.MatchString, err
	}
	compiled, err := glob.Compile(pattern)
	return func(namespace string) bool { return compiled.Match(namespace) }, err
}

// SignatureKey is a GnuPG key that may sign commits.
type SignatureKey struct {
	KeyID string `json:"keyID"`
}

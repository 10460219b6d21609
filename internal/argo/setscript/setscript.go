// Package setscript tells which health script argocd-cm has for ApplicationSets, without running it.
package setscript

import (
	"strings"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Key is the key of argocd-cm that the project's script goes under.
const Key = "resource.customizations.health.argoproj.io_ApplicationSet"

// State is whose script decides the health of sets.
type State int

// The states.
const (
	// Absent leaves the verdict to Argo CD, whose waves do not wait for a set's Applications.
	Absent State = iota
	// Foreign is a script that knows nothing of appsetstatus.
	Foreign
	// Variant is ours from another version, or with someone's edits.
	Variant
	// Current is the script of this version.
	Current
)

// Ours reports whether the script goes by the controller's verdict.
func (s State) Ours() bool { return s == Variant || s == Current }

// In returns the script that decides, given the data of argocd-cm. With an error, Argo CD can use none either.
func In(data map[string]string) (source string, state State, err error) {
	scripts, err := health.FromConfigMap(data)
	source = scripts.Source(argo.SetKind.GroupKind())
	switch {
	case source == "":
		state = Absent
	case strings.TrimSpace(source) == strings.TrimSpace(Source()):
		state = Current
	case strings.Contains(source, "appsetstatus"):
		state = Variant
	default:
		state = Foreign
	}
	return source, state, err
}

// Source returns the script of this version.
func Source() string { return health.ConfigMapData()[Key] }

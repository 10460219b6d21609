package argo

import (
	"encoding/json"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// The marks of an Application whose automated sync a pause has turned off. They say what to put back.
const (
	markPaused        = "off for the pause"
	markPausedEnabled = "off for the pause, was enabled: true"
)

// SyncSwitch has new values for spec.syncPolicy.automated.enabled and for the annotation automated-sync. Nil removes one.
type SyncSwitch struct {
	Enabled *bool
	Mark    *string
	// MarkOnly leaves the spec alone.
	MarkOnly bool
}

type automatedSync struct {
	Enabled *bool `json:"enabled"`
}

// automatedSync returns nil for an Application without one.
func (a *Application) automatedSync() *automatedSync {
	var spec struct {
		SyncPolicy struct {
			Automated *automatedSync `json:"automated"`
		} `json:"syncPolicy"`
	}
	_ = json.Unmarshal(a.Spec, &spec) // The API server has checked the types.
	return spec.SyncPolicy.Automated
}

// PauseSwitch returns what turns automated sync off, or nil if it is off.
func (a *Application) PauseSwitch() *SyncSwitch {
	switch automated := a.automatedSync(); {
	case automated == nil:
	case automated.Enabled == nil:
		return &SyncSwitch{Enabled: new(false), Mark: new(markPaused)}
	case *automated.Enabled:
		return &SyncSwitch{Enabled: new(false), Mark: new(markPausedEnabled)}
	}
	return nil
}

// StoppedByPause reports whether a pause has turned the Application's automated sync off.
func (a *Application) StoppedByPause() bool {
	mark := a.Annotations[appsetstatus.AnnotationAutomatedSync]
	return mark == markPaused || mark == markPausedEnabled
}

// ResumeSwitch returns what undoes [Application.PauseSwitch], or nil if there is nothing to undo.
func (a *Application) ResumeSwitch() *SyncSwitch {
	if !a.StoppedByPause() {
		return nil
	}
	// A person may have removed the whole block meanwhile, which must not come back.
	to := &SyncSwitch{MarkOnly: a.automatedSync() == nil}
	if a.Annotations[appsetstatus.AnnotationAutomatedSync] == markPausedEnabled {
		to.Enabled = new(true)
	}
	return to
}

// Resumed returns the Application as it is after its [Application.ResumeSwitch].
func (a *Application) Resumed() *Application {
	to := a.ResumeSwitch()
	if to == nil {
		return a
	}
	resumed := *a
	resumed.Annotations = maps.Clone(a.Annotations)
	delete(resumed.Annotations, appsetstatus.AnnotationAutomatedSync)
	if !to.MarkOnly {
		enabled, _ := json.Marshal(to.Enabled)
		resumed.Spec, _ = jsonpatch.MergePatch(a.Spec, []byte(`{"syncPolicy":{"automated":{"enabled":`+string(enabled)+`}}}`)) // Both are JSON objects.
	}
	return &resumed
}

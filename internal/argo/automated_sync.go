package argo

import (
	"encoding/json"
	"maps"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// SyncStop is why the controller has turned an Application's automated sync off, and the start of the mark that says so.
type SyncStop string

// The causes.
const (
	StopForPause SyncStop = "off for the pause"
	// StopForRollout is for one that has no release yet, and of which it is not known what it has deployed.
	StopForRollout    SyncStop = "off for the rollout"
	StopForComparison SyncStop = "off for a comparison"
)

// wasEnabled ends a mark if there is a value to put back.
const wasEnabled = ", was enabled: true"

// SyncSwitch has new values for spec.syncPolicy.automated.enabled and for the annotation automated-sync. Nil removes one.
type SyncSwitch struct {
	Enabled *bool
	Mark    *string
	// MarkOnly leaves the spec alone.
	MarkOnly bool
}

// StopSwitch returns what turns automated sync off for a cause, or nil if there is nothing to do.
func (a *Application) StopSwitch(cause SyncStop) *SyncSwitch {
	mark, resumed := string(cause), a.Resumed()
	if !resumed.SyncPolicy().IsAutomated() || a.StoppedFor() == cause && !a.SyncPolicy().IsAutomated() {
		return nil
	}
	if resumed.SyncPolicy().Automated.Enabled != nil {
		mark += wasEnabled
	}
	return &SyncSwitch{Enabled: new(false), Mark: &mark}
}

// StoppedFor returns nothing unless the controller has turned the Application's automated sync off.
func (a *Application) StoppedFor() SyncStop {
	return SyncStop(strings.TrimSuffix(a.Annotations[appsetstatus.AnnotationAutomatedSync], wasEnabled))
}

// ResumeSwitch returns what undoes [Application.StopSwitch], or nil if there is nothing to undo.
func (a *Application) ResumeSwitch() *SyncSwitch {
	if a.StoppedFor() == "" {
		return nil
	}
	// A person may have removed the whole block meanwhile, which must not come back.
	to := &SyncSwitch{MarkOnly: a.SyncPolicy().Automated == nil}
	if strings.HasSuffix(a.Annotations[appsetstatus.AnnotationAutomatedSync], wasEnabled) {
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

package simulator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func (f *fleet) catchUp() bool {
	before := f.api.version
	for _, name := range f.api.names(applications) {
		f.compare(name)
	}
	return f.api.version != before
}

// compare is Argo CD's Application controller. Every commit changes every Application.
func (f *fleet) compare(name string) {
	app := f.api.application(name)
	if app.DeletionTimestamp != nil {
		f.api.put(applications, name, nil)
		return
	}
	spec, head, now := decode[comparedSpec](app.Spec), strconv.Itoa(f.latest.commit), &metav1.Time{Time: f.now.Truncate(time.Second)}
	status := app.Status
	inSync := func() bool {
		last := status.OperationState
		return last != nil && last.SyncResult.Revision == head && slices.Equal(last.SyncResult.Source, spec.Source)
	}
	automated := spec.SyncPolicy.Automated.Enabled == nil
	if app.Operation != nil || automated && !inSync() {
		request := argo.Operation{Sync: &argo.SyncOperation{Revision: head}}
		if app.Operation != nil {
			request = decode[argo.Operation](app.Operation)
		}
		f.checkSync(name, release{versionOf(app), must(strconv.Atoi(request.Sync.Revision))})
		status.OperationState = &argo.OperationState{
			Phase: "Succeeded", StartedAt: now, FinishedAt: now, Operation: request,
			SyncResult: &argo.SyncResult{Revision: request.Sync.Revision, Source: spec.Source},
		}
	}
	status.Sync = argo.SyncStatus{
		Status: map[bool]string{true: "Synced", false: "OutOfSync"}[inSync()], Revision: head,
		ComparedTo: fmt.Appendf(nil, `{"destination":%s,"source":%s}`, spec.Destination, spec.Source),
	}
	if health := map[bool]string{true: "Degraded", false: "Healthy"}[f.argo.sick[name]]; health != status.Health.Status {
		status.Health = argo.Health{Status: health, LastTransitionTime: f.now.Format(time.RFC3339Nano)}
	}
	_, refresh := app.Annotations[argo.AnnotationRefresh]
	sameComparison := status.Sync.Revision == app.Status.Sync.Revision && slices.Equal(status.Sync.ComparedTo, app.Status.Sync.ComparedTo)
	if !refresh && sameComparison && status.OperationState == app.Status.OperationState && status.Health == app.Status.Health {
		return
	}
	f.note("Argo CD finds %s %s and %s at version %d, commit %s", name, status.Sync.Status, status.Health.Status, versionOf(app), head)
	status.ReconciledAt = now
	f.api.editApplication(name, func(app *argo.Application) {
		delete(app.Annotations, argo.AnnotationRefresh)
		app.Operation = nil
		app.Status = status
	})
}

type comparedSpec struct {
	Destination json.RawMessage `json:"destination"`
	Source      json.RawMessage `json:"source"`
	SyncPolicy  struct {
		Automated struct {
			Enabled *bool `json:"enabled"`
		} `json:"automated"`
	} `json:"syncPolicy"`
}

func versionOf(app *argo.Application) int { return versionIn(app.Spec) }

// versionIn reads the version off the source's path, without the cost of decoding the rest.
func versionIn(encoded []byte) int {
	_, rest, _ := bytes.Cut(encoded, []byte(`"path":"`))
	version, _, _ := bytes.Cut(rest, []byte("/"))
	return must(strconv.Atoi(string(version)))
}

// readyAt is the truth about an Application. It returns the zero release for one that is not ready.
func readyAt(app *argo.Application) release {
	healthy := app != nil && app.DeletionTimestamp == nil && app.Status.Health.Status == "Healthy"
	if !healthy || app.Status.Sync.Status != "Synced" || versionIn(app.Status.Sync.ComparedTo) != versionOf(app) {
		return release{}
	}
	return release{versionOf(app), must(strconv.Atoi(app.Status.Sync.Revision))}
}

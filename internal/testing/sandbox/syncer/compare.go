package syncer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/argoproj/gitops-engine/pkg/diff"
	"github.com/argoproj/gitops-engine/pkg/health"
	"github.com/argoproj/gitops-engine/pkg/sync/hook"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	comparisonError  = "ComparisonError"
	invalidSpecError = "InvalidSpecError"
)

// specProblem says why the syncer cannot deploy an Application, if it cannot.
func specProblem(spec spec) string {
	// The addresses below its own let one cluster stand for a fleet.
	if !strings.HasPrefix(spec.Destination.Server+"/", "https://kubernetes.default.svc/") && spec.Destination.Name != "in-cluster" {
		return "the sandbox deploys only to its own cluster"
	}
	if spec.Source == nil || len(spec.Sources) > 0 {
		return "the sandbox deploys only Applications with a single source"
	}
	return ""
}

// reject records an invalid spec. Like Argo CD, it leaves comparedTo as it was.
func (s *status) reject(problem string) {
	s.Sync.Status = unknown
	s.Health = health.HealthStatus{Status: health.HealthStatusUnknown}
	s.Conditions = []argo.ApplicationCondition{{Type: invalidSpecError, Message: problem}}
}

// compare brings the sync status, the health and the conditions up to date.
func (s *syncer) compare(ctx context.Context, app *application, at resolution) error {
	status := &app.Status
	status.Sync = syncStatus{Revision: at.commit, Status: synced, ComparedTo: new(app.Spec.comparedTo)}
	status.Conditions = nil

	var targets []*unstructured.Unstructured
	sourceErr := at.err
	if sourceErr == nil {
		targets, sourceErr = s.repositories.manifests(ctx, app.Spec.Source, at.commit)
	}
	pairs, err := s.pair(ctx, app, targets)
	if err != nil {
		return err
	}
	scripts, err := s.healthScripts(ctx)
	if err != nil {
		return err
	}
	status.Resources = nil
	for i, live := range pairs.Live {
		if live != nil && hook.IsHook(live) {
			continue
		}
		resource, err := compareObject(pairs.Target[i], live, scripts)
		if err != nil {
			status.Conditions = []argo.ApplicationCondition{{Type: comparisonError, Message: err.Error()}}
		}
		if sourceErr != nil {
			resource.Status, resource.RequiresPruning = unknown, false
		} else if resource.Status != synced {
			status.Sync.Status = outOfSync
		}
		status.Resources = append(status.Resources, resource)
	}
	if sourceErr != nil {
		status.Sync.Status = unknown
		status.Conditions = []argo.ApplicationCondition{{Type: comparisonError, Message: sourceErr.Error()}}
	}
	slices.SortFunc(status.Resources, func(a, b resourceStatus) int { return a.compare(b.reference) })
	status.Health = health.HealthStatus{Status: worstHealth(status.Resources)}
	return nil
}

func (r reference) compare(other reference) int {
	a, b := r.key(), other.key()
	return cmp.Compare(a.String(), b.String())
}

// compareObject returns a usable status also with an error.
func compareObject(target, live *unstructured.Unstructured, scripts health.HealthOverride) (resourceStatus, error) {
	resource := resourceStatus{reference: referenceTo(cmp.Or(target, live)), Status: outOfSync, RequiresPruning: target == nil}
	if live == nil {
		resource.Health = &health.HealthStatus{Status: health.HealthStatusMissing}
		return resource, nil
	}
	var healthErr error
	resource.Health, healthErr = health.GetResourceHealth(live, scripts)
	if target == nil {
		return resource, healthErr
	}
	difference, err := diff.Diff(target, live, diff.WithLogr(logr.Discard()))
	if err == nil && !difference.Modified {
		resource.Status = synced
	}
	return resource, cmp.Or(healthErr, err)
}

// worstHealth counts absent objects only when all are absent, as Argo CD does.
func worstHealth(resources []resourceStatus) health.HealthStatusCode {
	worst, absent := health.HealthStatusHealthy, 0
	for _, resource := range resources {
		switch {
		case resource.Health == nil:
		case resource.Health.Status == health.HealthStatusMissing:
			absent++
		case health.IsWorse(worst, resource.Health.Status):
			worst = resource.Health.Status
		}
	}
	if absent > 0 && absent == len(resources) {
		return health.HealthStatusMissing
	}
	return worst
}

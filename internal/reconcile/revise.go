package reconcile

import (
	"context"
	"maps"
	"reflect"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// Argo CD rewrites the status of every Application every few minutes, so a large set is never without news. Most passes
// therefore revise the last plan, and go only over the Applications that a change touches. A revision never deletes:
// whenever a name is gone, or anything else is in doubt, the pass plans for the whole set.

// maxPlanAge bounds the harm of a change that no watch told of.
const maxPlanAge = 5 * time.Minute

// planState is what the last plan was made from and what it left. A revision updates it in place.
type planState struct {
	rendering *rendering.Rendering
	set       *argo.ApplicationSet
	revision  *appsetstatus.Revision
	controls  plan.Controls
	validator *pipeline.Validator
	windows   map[string][]argo.SyncWindow
	history   release.History
	// setVersion is that which the last pass left the set at.
	setVersion string
	// plannedAt is when a plan last went over every Application. Time alone changes the plan at replanAt, and the status
	// at recheckAt; each may be zero.
	plannedAt, replanAt, recheckAt time.Time
	// revisable says that a part of the set can be planned alone, and hasDependents that another set depends on it.
	revisable, hasDependents bool
	// written has the Applications of a rollout that it was decided on before they were written.
	written []string

	owned             publish.Owned
	report            depend.Report
	warnings          []string
	fields            appsetstatus.Status
	applicationStatus []argo.RolloutEntry
	conditions        *publish.ArgoConditions
}

// whyNotRevise returns nothing if all that concerns the whole set is as it was. It may be called on nil.
func (last *planState) whyNotRevise(pass passInput, changes changes) string {
	switch {
	case last == nil:
		return "the last pass left no plan"
	case changes.replanFor != "":
		return changes.replanFor
	case schedule.Reached(schedule.Earliest(last.replanAt, last.plannedAt.Add(maxPlanAge)), pass.now):
		return "the last plan has expired"
	case last.set.Generation != pass.set.Generation, !maps.Equal(last.set.Labels, pass.set.Labels),
		!maps.Equal(argo.LastingAnnotations(last.set), argo.LastingAnnotations(pass.set)):
		return "the set was edited"
	case last.revision != pass.revision || !reflect.DeepEqual(last.controls, pass.settings.Controls):
		return "the set's stamp or controls changed"
	case pass.settings.Guard.Confirmed != "":
		return "deletions are confirmed"
	case last.rendering.Resolved != pass.rendering.Resolved:
		return "there may be a new release"
	}
	return ""
}

// scope is the part of a set that a revision goes over.
type scope struct {
	last      *planState
	validator *pipeline.Validator
	// needsPlan is true if there are names, or if the plan for the others may have changed.
	needsPlan bool
	// names are those to plan again, each with its Application if that has changed.
	names map[string]*argo.Application
	// statusOnly have changed in nothing else, and no write depends on their health.
	statusOnly []*argo.Application
}

// scope sorts the changes, or says why they are not confined to Applications that the set still wants.
func (g *gatherer) scope(ctx context.Context, pass passInput, last *planState, changes changes, stamp plan.Stamp) (_ *scope, whyNot string) {
	changed, complete := pass.rendering.ChangesSince(last.rendering.Desired)
	if !complete {
		return nil, "a name is gone, or other rows fail"
	}
	part := &scope{last: last, validator: last.validator, names: map[string]*argo.Application{}}
	for _, item := range changed {
		part.names[item.Name] = nil
	}
	for _, name := range last.written {
		part.names[name] = nil
	}
	newRendering := pass.rendering.IsNew || pass.rendering.Rendering != last.rendering
	if newRendering && pass.rendering.SourcesRefreshed {
		part.addFailed(pass)
	}
	if last.revisable && (changes.clusters || newRendering) {
		if part.validator = pipeline.NewValidator(ctx, g.Pipeline.Generator.Installation); part.validator.Destinations == nil {
			return nil, "the clusters cannot be read"
		}
		part.addByCluster(pass)
	}
	// In a rollout, health decides the writes, and for dependent sets it decides the report on clusters.
	healthDecides := pass.rendering.Strategy.Active() || last.hasDependents
	for name, app := range changes.applications {
		before := last.owned.Applications[name]
		// The cache may have yet to see our own write.
		if app != nil && before != nil && argo.Version(app) < argo.Version(before) {
			continue
		}
		// The last plan may have seen it go already.
		if !pass.set.Owns(app) || before == nil && app != g.Applications.Get(pass.set.Namespace, name) {
			return nil, "an Application went"
		}
		g.ledger.CaughtUp(app)
		if _, planned := part.names[name]; planned || healthDecides || before == nil || !onlyStatusDiffers(before, app) || stamp.Awaits(app) {
			part.names[name] = app
		} else {
			part.statusOnly = append(part.statusOnly, app)
		}
	}
	part.needsPlan = len(part.names) > 0 || newRendering || changes.clusters || changes.relations || last.setVersion != pass.set.ResourceVersion
	if part.needsPlan && !last.revisable {
		return nil, "something changed in a set that deletes, moves or waits for a name"
	}
	return part, ""
}

func onlyStatusDiffers(a, b *argo.Application) bool {
	return a.Unreadable == b.Unreadable && diff.SameIntent(a, b) &&
		a.DeletionTimestamp.Equal(b.DeletionTimestamp) && reflect.DeepEqual(a.OwnerReferences, b.OwnerReferences)
}

// addFailed adds those that a new reading of the sources gives another try.
func (part *scope) addFailed(pass passInput) {
	status := &pass.previous.Status
	for _, entry := range status.Applications[:status.Summary.Failed] {
		if pass.rendering.Item(entry.Name) != nil {
			part.names[entry.Name] = nil
		}
	}
}

// addByCluster adds those whose cluster is not as it was.
func (part *scope) addByCluster(pass passInput) {
	differs := part.validator.Destinations.Difference(part.last.validator.Destinations)
	if differs == nil {
		return
	}
	for _, item := range pass.rendering.Items {
		// One that failed to render is on the cluster of its live Application.
		if item.Name != "" && (item.Rendered == nil || differs(item.Placement.Destination)) {
			part.names[item.Name] = nil
		}
	}
}

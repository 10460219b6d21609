// Package pipeline runs the stages that need no live Application: generate, render and validate. The controller in both
// of its modes and the offline check share it, so they cannot disagree.
package pipeline

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// DefaultMaxSetBytes is the default of Pipeline.MaxSetBytes.
const DefaultMaxSetBytes = 512 << 20

// Pipeline is safe for concurrent use.
type Pipeline struct {
	// Generator also supplies the installation and the limits of templates.
	Generator        *generate.Generator
	Resolvers        Resolvers
	ProgressiveSyncs bool
	// Salvage fills in [Item.Salvaged].
	Salvage bool
	// MaxSetBytes bounds the rendered specs of one set together; zero is the default.
	MaxSetBytes int
	// Workers run all that tenants have written. Without them it runs in this process, with no bound on what it uses.
	Workers *worker.Pool
	// Live, if set, returns an Application that a rendered one may share memory with, or nil.
	Live func(namespace, name string) *argo.Application
}

// Desired is what a set asks for. It does not change once it is returned.
type Desired struct {
	Spec     *argo.SetSpec
	Strategy rollout.Strategy
	// Items has one item for each name, and one for each row that has no name. A row that has not changed gives the
	// same pointer in later renderings.
	Items    []*Item
	Sources  []appsetstatus.Source
	Commits  []generate.Commit
	Warnings []string
	// PlacedWarnings are the Warnings with their places.
	PlacedWarnings []fieldpath.Warning
	// PollAfter is how soon to ask the sources again; zero is never.
	PollAfter    time.Duration
	UsesClusters bool

	byName map[string]int
	memo   memo
	// renderInputs is nil unless a later rendering may be spared.
	renderInputs *renderInputs
}

// Item is one wanted Application, or the failure to make one.
type Item struct {
	// The Outcome has no name when none could be rendered. ResourcesApplied is recorded only when validation objects.
	appsetstatus.Outcome
	// Rendered is the template's result, and nil when there is none. Equal rows give the same pointer in later renderings.
	Rendered *argo.Application
	// Prepared is Rendered as it is written under the set's rollout strategy.
	Prepared  *argo.Application
	Placement argo.Placement
	// Missing are the parameters that Rendered lacks. Whoever writes or reports the item calls [Item.RefuseMissing] first.
	Missing []apptemplate.Missing
	// Wave is the sync wave or the step of one that failed to render, where that could be rendered alone.
	Wave *int
	// Salvaged says whose it is, if it did not render. It is nil unless the pipeline was asked for that.
	Salvaged *apptemplate.Salvaged
	// FailurePlace is what the first stage that did not pass objects to.
	FailurePlace fieldpath.Place
	// PlacedWarnings are those of the Warnings that the pipeline gave, with their places.
	PlacedWarnings []fieldpath.Warning
}

func (i *Item) fail(stage appsetstatus.Stage, err error, fallback appsetstatus.Reason) {
	i.Record(stage, StateOf(err, fallback))
	i.FailurePlace = fieldpath.Of(err)
}

// warn leaves the lists as they are for other items, which may share them.
func (i *Item) warn(warning fieldpath.Warning) {
	i.Warnings = append(slices.Clip(i.Warnings), warning.Message)
	i.PlacedWarnings = append(slices.Clip(i.PlacedWarnings), warning)
}

// Valid reports whether nothing objects to applying the item.
func (i *Item) Valid() bool {
	return i.Prepared != nil && i.State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonPending
}

// Render generates the rows of a set and renders them. It uses no answer of a source from before readAfter. Rows that
// are unchanged since previous, which may be nil, are not rendered again.
func (p *Pipeline) Render(ctx context.Context, set *argo.ApplicationSet, readAfter time.Time, previous *Desired) *Desired {
	spec, err := set.ParseSpec()
	if err != nil {
		return &Desired{Spec: &argo.SetSpec{}, Items: []*Item{notGenerated("spec", err)}}
	}
	a := p.newDesiredBuilder(set, spec, previous)
	if p.Workers != nil {
		return p.renderInWorker(ctx, set, readAfter, a)
	}
	a.begin().run(ctx, p.Generator, generate.Request{Set: set, Spec: spec, ReadAfter: readAfter}, func(message any) { a.receive(message) })
	return a.finish()
}

func notGenerated(origin string, err error) *Item {
	item := &Item{Outcome: appsetstatus.Outcome{Origin: origin}}
	item.fail(appsetstatus.ParametersGenerated, err, appsetstatus.ReasonSourceUnavailable)
	item.FailurePlace.TemplateField = "" // A template inside a generator is not that of the Application.
	return item
}

// StateOf is the state of a stage that ended with err. What cannot be known offline, or yet, is not a failure.
func StateOf(err error, fallback appsetstatus.Reason) appsetstatus.State {
	state := appsetstatus.FailedWith(err, fallback)
	state.Message = redact.Text(state.Message)
	if errors.Is(err, argo.ErrNotChecked) {
		return appsetstatus.Waiting(appsetstatus.ReasonNotChecked, state.Message)
	}
	if errors.Is(err, worker.ErrUnderWay) {
		return appsetstatus.Waiting(appsetstatus.ReasonPending, state.Message)
	}
	return state
}

// Applications yields those that can be written.
func Applications(items []*Item) iter.Seq[*argo.Application] {
	return func(yield func(*argo.Application) bool) {
		for _, item := range items {
			if item.Valid() && !yield(item.Prepared) {
				return
			}
		}
	}
}

// Rendered yields every Application that the template made.
func (d *Desired) Rendered(yield func(*argo.Application) bool) {
	for _, item := range d.Items {
		if item.Rendered != nil && !yield(item.Rendered) {
			return
		}
	}
}

// Item returns nil for a name that no row has.
func (d *Desired) Item(name string) *Item {
	if i, found := d.byName[name]; found {
		return d.Items[i]
	}
	return nil
}

// Incomplete reports whether a failure to generate or render may hide a wanted Application.
func (d *Desired) Incomplete() bool {
	for i := range d.Items {
		if d.Items[i].Rendered == nil {
			return true
		}
	}
	return false
}

// SourceFailure returns a failure to generate, one that may pass by itself if there is one.
func (d *Desired) SourceFailure() (reason appsetstatus.Reason, failed bool) {
	for i := range d.Items {
		if d.Items[i].Rendered != nil {
			continue
		}
		if state := d.Items[i].State(appsetstatus.ParametersGenerated); state.IsFalse() && !reason.Transient() {
			reason, failed = state.Reason, true
		}
	}
	return reason, failed
}

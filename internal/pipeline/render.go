package pipeline

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

// maxOverruns is how many rows of a set may cost a worker each before the others fail untried.
const maxOverruns = 3

// maxRun keeps a worker's progress in view of its parent, whose budget grows with it.
const maxRun = 1000

// order is what a rendering needs besides its set and sources. It may go to another process, and its results come back
// as messages: a [generated], and then for each row in turn a [rowResult], after a [rowStart] if it has to be rendered.
// Rows that are just as they were come together, as a [knownRun].
type order struct {
	ProgressiveSyncs, Salvage bool
	// MaxBytes bounds the Applications together, and MaxBytesFlag says what sets it.
	MaxBytes     int
	MaxBytesFlag string
	// Known are the rows whose results the receiver has, and Blamed says of others for what their worker was ended.
	Known  knownRows
	Blamed map[digest]string
}

// generated announces the rows.
type generated struct {
	generate.Summary
	Rows int
}

// knownRun is a range of [order.Known].
type knownRun struct{ From, Count int }

type rowStart struct{ Content digest }

type rowResult struct {
	Origin   string
	Key      rowKey
	Warnings []generate.Warning
	// Err is the failure to generate it. Without that or Made, it is blamed, or differs only in its origin from the
	// known row with the index Like.
	Err    *wire.Error
	Made   *renderedRow
	Blamed bool
	Like   int
	// Salvaged goes with Err.
	Salvaged *apptemplate.Salvaged
}

// renderedRow is what the template made of a row.
type renderedRow struct {
	Name     string
	Warnings []fieldpath.Warning
	Missing  []apptemplate.Missing
	Rendered *wire.Application
	// Prepared is nil if it is the same as Rendered.
	Prepared  *wire.Application
	Placement argo.Placement
	// Err is the failure to render, or if there is Rendered, why that cannot be applied.
	Err      *wire.Error
	Volatile bool
	// Wave is [Item.Wave]. It is no pointer, since gob sends one to zero as nil.
	Wave     int
	HasWave  bool
	Salvaged *apptemplate.Salvaged
}

// renderer renders the rows of one order.
type renderer struct {
	order
	send           func(message any)
	templates      []*apptemplate.Template
	strategy       rollout.Strategy
	strategyErr    error
	keepsMissing   bool
	hasher         rowHasher
	knownRowFinder knownRowFinder
	unsent         knownRun

	bytes, overruns int
	// exhausted, once set, is the failure of every further row that is not known.
	exhausted error
}

func (o order) run(ctx context.Context, generator *generate.Generator, request generate.Request, send func(message any)) {
	request.Pairs = true
	result := generator.Generate(ctx, request)
	send(generated{Summary: result.Summary, Rows: len(result.Rows)})
	r := &renderer{order: o, send: send, hasher: newRowHasher(request.Set, request.Spec, result.Templates), knownRowFinder: knownRowFinder{known: o.Known}}
	r.keepsMissing = apptemplate.KeepsMissing(request.Set)
	r.strategy, r.strategyErr = rollout.NewStrategy(request.Set, request.Spec, o.ProgressiveSyncs)
	r.strategyErr = strategyPlace(request.Set, r.strategyErr).Wrap(r.strategyErr)
	for _, template := range result.Templates {
		r.templates = append(r.templates, apptemplate.Compile(request.Set, request.Spec, template, generator.Options.Render))
	}
	for i := range result.Rows {
		r.add(&result, &result.Rows[i])
	}
	r.flush()
}

func (r *renderer) add(generated *generate.Result, unjoined *generate.Row) {
	var result rowResult
	known := false
	if unjoined.Err == nil {
		result.Key = r.hasher.key(unjoined)
		result.Like, known = r.knownRowFinder.find(result.Key)
	}
	if known {
		r.charge(int(r.Known[result.Like].Bytes))
	}
	if known && r.Known[result.Like].Key == result.Key {
		r.extendRun(result.Like)
		return
	}
	r.flush()
	row := generated.Joined(unjoined)
	result.Origin = row.Origin
	result.Warnings = row.Warnings
	switch overrun, blamed := r.Blamed[result.Key.Content]; {
	case known:
	case row.Err != nil:
		result.Salvaged = r.salvage(&row)
		r.charge(result.Salvaged.Bytes())
		result.Err = r.failure(row.Err)
	case blamed:
		result.Blamed = true
		if r.overruns++; r.overruns == maxOverruns {
			r.exhaust(fmt.Errorf("not tried, since %d rows before it ran into a limit: %s", maxOverruns, overrun))
		}
	default:
		r.send(rowStart{Content: result.Key.Content})
		result.Made = r.render(&row)
		result.Warnings = row.Warnings
		r.charge(result.Made.bytes())
	}
	r.send(result)
}

func (r *renderer) extendRun(index int) {
	if index != r.unsent.From+r.unsent.Count || r.unsent.Count == maxRun {
		r.flush()
		r.unsent.From = index
	}
	r.unsent.Count++
}

func (r *renderer) flush() {
	if r.unsent.Count > 0 {
		r.send(r.unsent)
	}
	r.unsent = knownRun{}
}

func (r *renderer) failure(err error) *wire.Error {
	failure := wire.FromError(err)
	if r.charge(errorBytes(failure)); r.bytes > r.MaxBytes { // A matrix repeats one long message in many rows.
		return wire.FromError(r.exhausted)
	}
	return failure
}

// render takes those of the row's warnings away that it turns into [renderedRow.Missing].
func (r *renderer) render(row *generate.Row) *renderedRow {
	if r.exhausted != nil {
		return &renderedRow{Err: wire.FromError(r.exhausted)}
	}
	template := r.templates[row.Template]
	result := template.Render(row.Params)
	if err := missingInName(result); err != nil {
		result = apptemplate.Result{Err: err}
	}
	if result.Err == nil && !r.keepsMissing {
		var respelt []apptemplate.Missing
		respelt, row.Warnings = respeltRevisions(template, row, result.App)
		result.Missing = append(result.Missing, respelt...)
	}
	m := &renderedRow{Name: result.Name, Err: wire.FromError(result.Err), Volatile: template.Volatile()}
	for _, warning := range result.Warnings {
		m.Warnings = append(m.Warnings, fieldpath.Warning{Message: redact.Text(warning.Message), Place: warning.Place})
	}
	for _, missing := range result.Missing {
		missing.Message = redact.Text(missing.Message)
		m.Missing = append(m.Missing, missing)
	}
	if result.Err == nil {
		m.Rendered = wire.FromApplication(result.App)
		m.Err = wire.FromError(r.prepare(result.App, m))
		return m
	}
	m.Wave, m.HasWave = r.strategy.GroupAlone(func(labels, annotations []string) (metav1.ObjectMeta, bool) {
		return template.RenderMetadata(row.Params, labels, annotations)
	})
	if !m.limited() {
		m.Salvaged = r.salvage(row)
	}
	return m
}

// limited reports whether a limit kept the row from being rendered, which other rows may have brought about.
func (m *renderedRow) limited() bool {
	return m.Rendered == nil && m.Err.Reason == appsetstatus.ReasonLimitExceeded
}

func (r *renderer) charge(bytes int) {
	if r.bytes += bytes; r.bytes > r.MaxBytes {
		r.exhaust(fmt.Errorf("the Applications of this set together exceed %d bytes (%s)", r.MaxBytes, r.MaxBytesFlag))
	}
}

func (r *renderer) exhaust(cause error) {
	if r.exhausted == nil {
		r.exhausted = appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%v", cause)
	}
}

// prepare makes the checks that depend on nothing but the Application itself.
func (r *renderer) prepare(rendered *argo.Application, m *renderedRow) (err error) {
	if err := cmp.Or(r.strategyErr, validateMetadata(rendered)); err != nil {
		return err
	}
	if err := cmp.Or(argo.CheckNesting("spec", rendered.Spec), argo.CheckNesting("operation", rendered.Operation)); err != nil {
		return fieldpath.InTemplate("spec").Wrap(err)
	}
	if m.Placement, err = argo.ParsePlacement(rendered.Spec); err != nil {
		return fieldpath.InTemplate("spec").Wrap(err)
	}
	prepared, err := r.strategy.Prepare(rendered)
	if err != nil {
		return preparationPlace(err).Wrap(err)
	}
	if prepared != rendered {
		m.Prepared = wire.FromApplication(prepared)
	}
	return nil
}

func preparationPlace(err error) fieldpath.Place {
	switch appsetstatus.FailedWith(err, appsetstatus.ReasonRejected).Reason {
	case appsetstatus.ReasonInvalidWave, appsetstatus.ReasonInvalidSettings:
		return fieldpath.InTemplate("metadata.annotations")
	default:
		return fieldpath.InTemplate("spec.syncPolicy")
	}
}

// strategyPlace is the place that the error of a strategy has, or else that of the setting that asks for an order.
func strategyPlace(set *argo.ApplicationSet, err error) fieldpath.Place {
	setting := "spec.strategy"
	if value := set.Annotations[appsetstatus.AnnotationSyncWaves]; value != "" && value != "false" {
		setting = argo.FieldPath("metadata.annotations", appsetstatus.AnnotationSyncWaves)
	}
	return cmp.Or(fieldpath.Of(err), fieldpath.InSet(setting))
}

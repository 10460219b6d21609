package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// desiredBuilder makes a Desired of the messages of an [order], which may have to begin several times.
type desiredBuilder struct {
	order    order
	spec     *argo.SetSpec
	strategy rollout.Strategy
	live     func(name string) *argo.Application
	// known has the rows of the previous rendering and of earlier attempts.
	known memo
	// previous is nil for the first rendering.
	previous *Desired

	generated generated
	// memo has every row of this attempt, and made those that it has rendered.
	memo, made memo
	// underWay is the row that is being rendered, if any.
	underWay *digest
	// volatile says that the same input may give another result, and limited that it may after a while.
	volatile, limited bool
}

func (p *Pipeline) newDesiredBuilder(set *argo.ApplicationSet, spec *argo.SetSpec, previous *Desired) *desiredBuilder {
	a := &desiredBuilder{spec: spec, previous: previous, live: func(string) *argo.Application { return nil }}
	if p.Live != nil {
		a.live = func(name string) *argo.Application { return p.Live(set.Namespace, name) }
	}
	a.order = order{ProgressiveSyncs: p.ProgressiveSyncs, Salvage: p.Salvage, MaxBytes: cmp.Or(p.MaxSetBytes, DefaultMaxSetBytes), MaxBytesFlag: "--max-set-bytes"}
	// They stay in this process, whose garbage doubles them.
	if p.Workers != nil && p.Workers.MemoryBytes()/2 < int64(a.order.MaxBytes) {
		a.order.MaxBytes = int(p.Workers.MemoryBytes() / 2)
		a.order.MaxBytesFlag = "half of --max-set-memory-bytes"
	}
	a.strategy, _ = rollout.NewStrategy(set, spec, p.ProgressiveSyncs) // Each row reports the error.
	if previous != nil {
		a.known = previous.memo
	}
	blamed := map[digest]blame{}
	for content, b := range a.known.blamed { // There are none without workers.
		if p.Workers.Clock().Now().Before(b.until) {
			blamed[content] = b
		}
	}
	a.known.blamed = blamed
	return a
}

// begin keeps nothing of an earlier attempt but the rows that need not be rendered again.
func (a *desiredBuilder) begin() order {
	*a = desiredBuilder{order: a.order, spec: a.spec, strategy: a.strategy, live: a.live, previous: a.previous, known: a.known.with(a.made)}
	begun := a.order
	begun.Known = a.known.rows
	begun.Blamed = map[digest]string{}
	for content, b := range a.known.blamed {
		begun.Blamed[content] = b.overrun.Error()
	}
	return begun
}

// receive returns how many rows the message settles.
func (a *desiredBuilder) receive(message any) (rows int) {
	a.underWay = nil
	switch message := message.(type) {
	case generated:
		a.generated = message
		a.volatile = message.Volatile
		a.memo = memo{rows: make([]knownRow, 0, message.Rows), items: make([]*Item, 0, message.Rows), blamed: map[digest]blame{}}
	case knownRun:
		a.memo.rows = append(a.memo.rows, a.known.rows[message.From:][:message.Count]...)
		a.memo.items = append(a.memo.items, a.known.items[message.From:][:message.Count]...)
		return message.Count
	case rowStart:
		a.underWay = &message.Content
	case rowResult:
		a.memo.add(a.item(message))
		return 1
	}
	return 0
}

func (a *desiredBuilder) item(result rowResult) (row knownRow, _ *Item) {
	var item Item
	switch m := result.Made; {
	case result.Err != nil:
		failed := notGenerated(result.Origin, result.Err.Err())
		failed.Salvaged = result.Salvaged
		return row, failed
	case result.Blamed:
		blamed := a.known.blamed[result.Key.Content]
		a.memo.blamed[result.Key.Content] = blamed
		a.limited = true
		item.fail(appsetstatus.TemplateRendered, fieldpath.InSet("spec.template").Wrap(blamed.overrun), appsetstatus.ReasonLimitExceeded)
	case m == nil:
		item = *a.known.items[result.Like]
		item.Origin = result.Origin
		return knownRow{Key: result.Key, Bytes: a.known.rows[result.Like].Bytes}, &item
	default:
		item = m.item(a.live(m.Name))
		a.volatile = a.volatile || m.Volatile
		a.limited = a.limited || m.limited()
		if !m.Volatile && !m.limited() {
			row = knownRow{Key: result.Key, Bytes: int64(m.bytes())}
			a.made.add(row, &item)
		}
	}
	item.Origin = result.Origin
	for _, warning := range result.Warnings {
		if printed := warning.Number.Printed; printed == "" || apptemplate.Contains(item.Rendered, printed) {
			item.warn(fieldpath.Warning{Message: warning.Message, Place: warning.Place})
		}
	}
	return row, &item
}

// item shares what it can with the live Application, which may be nil.
func (m *renderedRow) item(live *argo.Application) Item {
	item := Item{Outcome: appsetstatus.Outcome{Name: m.Name}, Placement: m.Placement.Shared(), Missing: m.Missing, Salvaged: m.Salvaged}
	for _, warning := range m.Warnings {
		item.warn(warning)
	}
	if m.Rendered == nil {
		item.fail(appsetstatus.TemplateRendered, m.Err.Err(), appsetstatus.ReasonInvalidTemplate)
		if m.HasWave {
			item.Wave = new(m.Wave)
		}
		return item
	}
	item.Rendered = m.Rendered.Object()
	item.Rendered.ShareMemory(live)
	item.Name = item.Rendered.Name
	item.Pass(appsetstatus.TemplateRendered)
	switch {
	case m.Err != nil:
		item.fail(appsetstatus.ResourcesApplied, m.Err.Err(), appsetstatus.ReasonRejected)
	case m.Prepared == nil:
		item.Prepared = item.Rendered
	default:
		item.Prepared = m.Prepared.Object()
		item.Prepared.ShareMemory(item.Rendered, live)
	}
	return item
}

// blame fails the row that is under way, in later attempts and renderings too.
func (a *desiredBuilder) blame(overrun error, until time.Time) {
	a.known.blamed[*a.underWay] = blame{overrun: overrun, until: until}
}

func (a *desiredBuilder) finish() *Desired {
	desired := &Desired{
		Spec: a.spec, Strategy: a.strategy, Sources: a.generated.Sources, PlacedWarnings: a.generated.Warnings,
		PollAfter: a.generated.PollAfter, UsesClusters: a.generated.UsesClusters, Commits: a.generated.Commits, memo: a.memo,
	}
	sameName := func(a, b *Item) bool { return a == b || a.Name == b.Name }
	if a.previous != nil && slices.EqualFunc(a.previous.Items, a.memo.items, sameName) {
		desired.Items, desired.byName = a.memo.items, a.previous.byName
	} else {
		desired.Items, desired.byName = foldDuplicates(a.memo.items)
	}
	if rollout.AsksForReleases(desired.Rendered) {
		desired.Strategy = desired.Strategy.WithReleases()
	}
	for _, warning := range a.generated.Warnings {
		desired.Warnings = append(desired.Warnings, warning.Message)
	}
	return desired
}

// failure is the result of a rendering that did not end. Its one item covers all generators, and so holds every deletion.
func (a *desiredBuilder) failure(err error) *Desired {
	desired := &Desired{
		Spec: a.spec, Strategy: a.strategy, Items: []*Item{notGenerated("generators", err)},
		PollAfter: a.generated.PollAfter, UsesClusters: true,
	}
	if a.previous != nil {
		desired.memo = a.previous.memo
	}
	return desired
}

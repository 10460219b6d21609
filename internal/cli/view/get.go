package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Options say how to show a status.
type Options struct {
	Terminal
	// Now is what ages are counted to.
	Now time.Time
	// Wide adds columns, and cuts no message.
	Wide bool
	// Namespaces adds a column of them.
	Namespaces bool
	// Unfold lists every name and message instead of the first few.
	Unfold bool
	// NotReady adds a column that says for how long each row has not been ready.
	NotReady bool
	// Owner, unless empty, is the one whose entries the sets were cut down to.
	Owner string
}

// Sets returns a table with a row for each set.
func Sets(found []setclient.Set, o Options) string {
	t := table{wide: o.Wide, columns: []column{
		{header: "NAMESPACE", hidden: !o.Namespaces}, {header: "NAME"}, {header: "STATUS"}, {header: "READY"}, {header: "FAILED"},
		{header: "WAVE", optional: true}, {header: "HELD", optional: true}, {header: "ARGO-CD", optional: true},
		{header: "FOR", hidden: !o.NotReady}, {header: "AGE"}, {header: "COMMIT", hidden: !o.Wide}, {header: "MESSAGE"},
	}}
	for i := range found {
		set := &found[i]
		message := o.verdictMessage(set)
		var ready, failed, held span
		if summary := set.Status.Summary; set.HasEntries() {
			ready.text, failed.text = fmt.Sprintf("%d/%d", summary.Ready, summary.Total), strconv.Itoa(summary.Failed)
		}
		if set.Status.HeldDeletions != nil {
			held = span{strconv.Itoa(set.Status.HeldDeletions.Count), waiting}
		}
		t.add(span{text: set.Namespace}, span{text: set.Name}, statusOf(set), ready, failed,
			span{text: currentWave(set.Status.Waves)}, held, agreement(set.Status.Comparison), span{text: o.notReadyFor(set.Status.Conditions)},
			span{text: o.age(set.CreationTimestamp)}, span{text: commits(set.Status.Sources)}, span{text: join("; ", pauseNote(set), message)})
	}
	return t.render(o.Terminal)
}

// Applications returns a table of a set's entries with a column for each stage, and then the verdict on the set.
func Applications(set *setclient.Set, o Options) string {
	var stages string
	if len(set.Status.Applications) > 0 {
		entries := slices.Clone(set.Status.Applications)
		slices.SortStableFunc(entries, func(a, b appsetstatus.Entry) int {
			return cmp.Or(cmp.Compare(urgency(a.Cause().Status), urgency(b.Cause().Status)), cmp.Compare(waveOf(a), waveOf(b)))
		})
		stages = fittingTable(o.Terminal, func(compact bool) *table { return o.entryTable(set, entries, compact) })
	}
	waves := &node{label: span{"Waves", strong}}
	for _, wave := range set.Status.Waves {
		progress := waveAt(wave, set)
		waves.detail("", progress.text, progress.tone)
	}
	held := heldBy(set)
	waves.detail("", held.text, held.tone)
	return paragraphs(stages, o.laneGrid(set), sections(o.Terminal, waves), o.notes(set), sections(o.Terminal, o.headline(set)))
}

// Matches returns a table of the first few, without a line break at its end.
func Matches(matches []setclient.Match) string {
	const shown = 10
	t := table{wide: true, columns: []column{{header: "SET"}, {header: "APPLICATION"}, {header: "REASON"}, {header: "ORIGIN"}}}
	for _, m := range matches[:min(len(matches), shown)] {
		t.add(span{text: m.Set.Name}, span{text: m.Entry.Name}, span{text: string(Explanation(m.Entry).Reason)}, span{text: m.Entry.Origin})
	}
	if len(matches) > shown {
		return t.render(Terminal{}) + fmt.Sprintf("… and %d more", len(matches)-shown)
	}
	return strings.TrimSuffix(t.render(Terminal{}), "\n")
}

// entryTable, when compact, has a symbol for each stage and the reason in the last column.
func (o Options) entryTable(set *setclient.Set, entries []appsetstatus.Entry, compact bool) *table {
	headers := []string{"GENERATED", "RENDERED", "APPLIED", "READY"}
	if compact {
		headers = []string{"GEN", "REN", "APP", "RDY"}
	}
	t := &table{wide: o.Wide, columns: []column{
		{header: "NAME"}, {header: "OWNER", optional: true, hidden: compact}, {header: "WAVE", optional: true, hidden: lacksWaves(set)},
		{header: headers[0]}, {header: headers[1]}, {header: headers[2]}, {header: headers[3]},
		{header: "REASON", hidden: compact}, {header: "FOR", hidden: !o.NotReady}, {header: "SINCE", hidden: !o.Wide},
		{header: "ORIGIN", hidden: !o.Wide}, {header: "MESSAGE"},
	}}
	for _, entry := range entries {
		cause := Explanation(entry)
		message := cause.Message
		if compact && cause.Reason != appsetstatus.ReasonReady {
			message = join(": ", string(cause.Reason), message)
		}
		t.add(slices.Concat(
			[]span{{text: entry.Name}, {text: entry.Owner}, {text: waveName(entry)}},
			stageCells(entry, compact),
			[]span{{text: string(cause.Reason)}, {text: o.notReadyFor(entry.Conditions)}},
			[]span{{text: o.age(cause.LastTransitionTime)}, {text: entry.Origin}, {text: message}},
		)...)
	}
	return t
}

// stageCells leaves the stages after a failure empty, so that the eye finds the one that failed.
func stageCells(entry appsetstatus.Entry, compact bool) []span {
	stages := appsetstatus.Stages()
	cells := make([]span, len(stages))
	for i, stage := range stages {
		status := appsetstatus.FindCondition(entry.Conditions, stage).Status
		if status == "" {
			continue
		}
		if cells[i] = mark(status); !compact {
			cells[i].text = string(status)
		}
		if status == metav1.ConditionFalse {
			break
		}
	}
	return cells
}

// Explanation is the entry's cause, except that being retained says more than any state of health.
func Explanation(entry appsetstatus.Entry) appsetstatus.Condition {
	if cause := entry.Cause(); !entry.Retained() || cause.Status == metav1.ConditionFalse {
		return cause
	}
	return appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied)
}

// State returns the reason and the message that explain an entry.
func State(entry appsetstatus.Entry) string {
	cause := Explanation(entry)
	return join(": ", string(cause.Reason), cause.Message)
}

func urgency(status metav1.ConditionStatus) int {
	return slices.Index([]metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown, metav1.ConditionTrue}, status)
}

// noWave sorts after every wave.
const noWave = math.MaxInt

func waveOf(entry appsetstatus.Entry) int {
	if entry.Rollout == nil || entry.Rollout.Wave == nil {
		return noWave
	}
	return *entry.Rollout.Wave
}

func waveName(entry appsetstatus.Entry) string {
	switch {
	case entry.Rollout == nil:
		return ""
	case entry.Rollout.Wave == nil:
		return "none"
	default:
		return strconv.Itoa(*entry.Rollout.Wave)
	}
}

// lacksWaves reports whether a set has a rollout only for a dependency or an approval, so that no entry misses a wave.
func lacksWaves(set *setclient.Set) bool { return len(set.Status.Waves) == 0 && set.UsesControls() }

func firstUnready(waves []appsetstatus.Wave) (number int, found bool) {
	for _, wave := range waves {
		if wave.Ready < wave.Total {
			return wave.Number, true
		}
	}
	return 0, false
}

func currentWave(waves []appsetstatus.Wave) string {
	if number, found := firstUnready(waves); found {
		return strconv.Itoa(number)
	}
	if len(waves) > 0 {
		return "done"
	}
	return ""
}

func agreement(comparison *appsetstatus.Comparison) span {
	switch {
	case comparison == nil:
		return span{}
	case comparison.Agrees():
		return span{"agrees", good}
	case comparison.Different+comparison.Missing+comparison.Extra == 0:
		return span{"unknown", waiting}
	default:
		return span{"differs", bad}
	}
}

func commits(sources []appsetstatus.Source) string {
	const shortCommit = 7
	short := mapSlice(sources, func(source appsetstatus.Source) string { return source.Commit[:min(len(source.Commit), shortCommit)] })
	return strings.Join(distinct(short), ",")
}

// notReadyFor counts from when Ready last changed its status, which a step from waiting to failed does too.
func (o Options) notReadyFor(conditions []appsetstatus.Condition) string {
	if ready := appsetstatus.FindCondition(conditions, appsetstatus.Ready); ready.Status != metav1.ConditionTrue {
		return o.age(ready.LastTransitionTime)
	}
	return ""
}

func (o Options) age(since metav1.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, o.Now.Sub(since.Time)))
}

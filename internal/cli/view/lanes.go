package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const (
	// foldedLanes is how many different rows a grid shows.
	foldedLanes = 12
	// namedRevisions is how many a wave may be at before they are only counted.
	namedRevisions = 2
)

// lane is a row of the grid.
type lane struct {
	name string
	// cells has one for each wave of the set.
	cells []span
	held  holder
	// urgency is that of its worst entry.
	urgency int
}

// holder is the Application that the rest of a lane waits for. It is zero if the lane is done.
type holder struct {
	name string
	why  span
}

// laneGrid has a row for each lane of a set that has them, and a column for each wave. Equal rows are folded.
func (o Options) laneGrid(set *setclient.Set) string {
	if !hasLanes(set) {
		return ""
	}
	t := table{wide: true, columns: []column{{header: "LANE"}}}
	if set.Annotations[appsetstatus.AnnotationLanes] == "cluster" {
		t.columns[0].header = "CLUSTER"
	}
	for _, wave := range set.Status.Waves {
		t.columns = append(t.columns, column{header: fmt.Sprint("WAVE ", wave.Number)})
	}
	t.columns = append(t.columns, column{header: "HELD BY"})

	rows, hidden := o.foldLanes(lanesOf(set)), 0
	for i, same := range rows {
		if i >= foldedLanes && !o.Unfold && !o.Wide {
			hidden += len(same.items)
			continue
		}
		first := same.items[0]
		name := join(" +", first.name, some(len(same.items)-1, "more"))
		t.add(slices.Concat([]span{{text: name}}, first.cells, []span{{join(": ", first.held.name, first.held.why.text), first.held.why.tone}})...)
	}
	grid := t.render(o.Terminal)
	if hidden > 0 {
		grid += o.paint(span{fmt.Sprintf("… and %s (describe --all shows them)", Count(hidden, "more lane")), faint}) + "\n"
	}
	return grid
}

func hasLanes(set *setclient.Set) bool {
	return set.Annotations[appsetstatus.AnnotationLanes] != "" && len(set.Status.Waves) > 0 && set.HasRollout()
}

// foldLanes puts the worst first, and among those the most common.
func (o Options) foldLanes(lanes []lane) []group[string, lane] {
	rows := largestFirst(groupBy(lanes, func(l lane) string {
		if o.Unfold {
			return l.name
		}
		return fmt.Sprintf("%q%q", l.cells, l.held.why)
	}))
	slices.SortStableFunc(rows, func(a, b group[string, lane]) int { return cmp.Compare(a.items[0].urgency, b.items[0].urgency) })
	return rows
}

func lanesOf(set *setclient.Set) (lanes []lane) {
	byName := set.EntriesByName()
	for _, members := range byLane(set) {
		l := lane{name: cmp.Or(members.key, "(none)"), held: holderOf(members.items, byName), urgency: urgency(worst(members.items))}
		for _, wave := range set.Status.Waves {
			l.cells = append(l.cells, waveCell(inWave(members.items, wave.Number)))
		}
		lanes = append(lanes, l)
	}
	slices.SortFunc(lanes, func(a, b lane) int { return cmp.Compare(a.name, b.name) })
	return lanes
}

// byLane puts an element that has failed before its lane was known into every lane, since it holds them all.
func byLane(set *setclient.Set) []group[string, appsetstatus.Entry] {
	var placed, unplaced []appsetstatus.Entry
	for _, entry := range inWaves(set.AllEntries()) {
		if set.Annotations[appsetstatus.AnnotationLanes] != "" && laneOf(entry) == "" && failsEarly(entry) {
			unplaced = append(unplaced, entry)
		} else {
			placed = append(placed, entry)
		}
	}
	lanes := groupBy(placed, laneOf)
	for i := range lanes {
		lanes[i].items = append(lanes[i].items, unplaced...)
	}
	return lanes
}

func laneOf(entry appsetstatus.Entry) string {
	if entry.Rollout == nil {
		return ""
	}
	return entry.Rollout.Lane
}

func failsEarly(entry appsetstatus.Entry) bool {
	cause := entry.Cause()
	return cause.Status == metav1.ConditionFalse && cause.Type != string(appsetstatus.Ready)
}

// inWaves returns the entries that have a wave in their order, and then those that have failed to get one.
func inWaves(entries []appsetstatus.Entry) []appsetstatus.Entry {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry appsetstatus.Entry) bool { return waveOf(entry) == noWave && !failsEarly(entry) })
	slices.SortStableFunc(entries, func(a, b appsetstatus.Entry) int { return cmp.Compare(waveOf(a), waveOf(b)) })
	return entries
}

func inWave(entries []appsetstatus.Entry, number int) []appsetstatus.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry appsetstatus.Entry) bool { return waveOf(entry) != number })
}

func worst(entries []appsetstatus.Entry) metav1.ConditionStatus {
	status := metav1.ConditionTrue
	for i := range entries {
		if own := entries[i].Cause().Status; urgency(own) < urgency(status) {
			status = own
		}
	}
	return status
}

// waveCell has the worst state of some entries, how many are ready unless all or none are, and their revision.
func waveCell(entries []appsetstatus.Entry) span {
	if len(entries) == 0 {
		return span{}
	}
	cell, ready := mark(worst(entries)), 0
	for i := range entries {
		if entries[i].Cause().Status == metav1.ConditionTrue {
			ready++
		}
	}
	if 0 < ready && ready < len(entries) {
		cell.text += fmt.Sprintf(" %d/%d", ready, len(entries))
	}
	cell.text = join(" ", cell.text, revisionsOf(entries))
	return cell
}

var objectID = regexp.MustCompile(`\b([0-9a-f]{7})[0-9a-f]{33}(?:[0-9a-f]{24})?\b`)

// revisionsOf names what the entries run, with commits and digests shortened.
func revisionsOf(entries []appsetstatus.Entry) string {
	revisions := distinct(mapSlice(entries, func(entry appsetstatus.Entry) string { return entry.Rollout.Revision }))
	if len(revisions) > namedRevisions {
		return Count(len(revisions), "revision")
	}
	slices.Sort(revisions)
	return objectID.ReplaceAllString(strings.Join(revisions, " and "), "$1")
}

// holderOf starts at the first entry that is not ready, and follows whom each waits for. The entries are in order.
func holderOf(entries []appsetstatus.Entry, byName map[string]appsetstatus.Entry) holder {
	unready := func(entry appsetstatus.Entry) bool { return entry.Cause().Status != metav1.ConditionTrue }
	// An excused one holds only its own cluster, so it comes last.
	i := slices.IndexFunc(entries, func(entry appsetstatus.Entry) bool { return unready(entry) && entry.Excused == "" })
	if i < 0 {
		i = slices.IndexFunc(entries, unready)
	}
	if i < 0 {
		return holder{}
	}
	entry, waiter := entries[i], entries[i]
	// Entries from reports of different moments could wait for each other.
	for seen := map[string]bool{}; entry.Rollout != nil && !seen[entry.Name]; {
		seen[entry.Name] = true
		if next, found := byName[entry.Rollout.WaitsFor]; found {
			waiter = entry
			entry = next
		}
	}
	switch cause := entry.Cause(); {
	case unready(entry):
		return holder{entry.Name, span{string(cause.Reason), mark(cause.Status).tone}}
	case waiter.Cause().Reason == appsetstatus.ReasonSoaking:
		return holder{entry.Name, span{"ready, and soaking", waiting}}
	case waiter.Cause().Reason == appsetstatus.ReasonWaitingForGate:
		return holder{entry.Name, span{"ready, and waits for a gate", waiting}}
	default:
		return holder{entry.Name, span{"ready, but not rolled out yet", waiting}}
	}
}

// waveAt is waveProgress with the revision that the wave is at.
func waveAt(wave appsetstatus.Wave, set *setclient.Set) span {
	progress := waveProgress(wave)
	if release := set.Status.Release(wave.Release); release != nil && len(release.Heads) > 0 {
		progress.text += fmt.Sprintf(", at release %d: %s", release.Number, release.Heads[0])
	} else if set.UsesControls() {
		progress.text = join(", at ", progress.text, revisionsOf(inWave(set.AllEntries(), wave.Number)))
	}
	return progress
}

// heldBy names the Application that holds the rest of a set with controls. With lanes, the grid does.
func heldBy(set *setclient.Set) span {
	if hasLanes(set) || !set.UsesControls() {
		return span{}
	}
	held := holderOf(inWaves(set.AllEntries()), set.EntriesByName())
	if held.name == "" {
		return span{}
	}
	return span{"Held by " + held.name + ": " + held.why.text, held.why.tone}
}

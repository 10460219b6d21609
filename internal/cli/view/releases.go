package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// ReleaseTable has a row for each release, newest first, and a column for each wave.
func ReleaseTable(set *setclient.Set, history release.History, o Options) string {
	entries := slices.DeleteFunc(slices.Clone(set.AllEntries()), func(entry appsetstatus.Entry) bool { return entry.Rollout == nil })
	waves := groupBy(entries, waveOf)
	slices.SortFunc(waves, func(a, b group[int, appsetstatus.Entry]) int { return cmp.Compare(a.key, b.key) })
	t := table{columns: []column{{header: "RELEASE"}, {header: "AGE"}}, wide: true}
	for _, wave := range waves {
		header := "WAVE " + strconv.Itoa(wave.key)
		if wave.key == noWave {
			header = "NO WAVE"
		}
		t.columns = append(t.columns, column{header: header})
	}
	t.columns = append(t.columns, column{header: "COMMIT"})
	for i, r := range slices.Backward(history) {
		row := []span{{strconv.Itoa(r.Number), strong}, {o.age(r.CreatedAt), plain}}
		for _, wave := range waves {
			row = append(row, releaseCell(wave.items, history, i))
		}
		t.add(append(row, span{commitOf(r), plain})...)
	}
	text := t.render(o.Terminal)
	if back := set.Status.RolledBackTo; back > 0 {
		text += fmt.Sprintf("\nThe set is rolled back to release %d, and takes no other until it is resumed.\n", back)
	}
	return text
}

func commitOf(r *release.Release) string {
	if len(r.Heads) == 0 {
		return ""
	}
	return r.Heads[0].String()
}

// releaseCell counts what the entries do with a release. Each runs only the newest that has its version.
func releaseCell(entries []appsetstatus.Entry, history release.History, index int) span {
	has := func(index int, entry appsetstatus.Entry) bool {
		return index < len(history) && history[index].Versions[entry.Name] != nil && history[index].Versions[entry.Name].Number == entry.Rollout.Release
	}
	states := groupBy(entries, func(entry appsetstatus.Entry) span {
		v := history[index].Versions[entry.Name]
		switch {
		case has(index, entry) && !has(index+1, entry):
			return runningState(entry)
		case entry.AwaitsApproval() && entry.Rollout.Approval.Number == history[index].Number:
			return span{"needs approval", waiting}
		case v != nil && v.Number > entry.Rollout.Release && index == len(history)-1:
			return span{"waits", faint}
		}
		return span{}
	})
	var cell span
	for _, same := range states {
		text := same.key.text
		if text != "" && len(same.items) < len(entries) {
			text += fmt.Sprintf(" %d/%d", len(same.items), len(entries))
		}
		if cell.text = join(", ", cell.text, text); cell.tone != bad && text != "" {
			cell.tone = same.key.tone
		}
	}
	return cell
}

func runningState(entry appsetstatus.Entry) span {
	pending := func(gate appsetstatus.Gate) bool { return gate.Verdict == appsetstatus.GatePending }
	switch cause := entry.Cause(); {
	case cause.Status == metav1.ConditionFalse:
		return span{string(cause.Reason), bad}
	case entry.Rollout.Since == nil:
		return span{"runs", good}
	case cause.Status != metav1.ConditionTrue && entry.FollowsHealth():
		return span{"deploys", waiting}
	case slices.ContainsFunc(entry.Rollout.Gates, pending):
		return span{"awaits its gates", waiting}
	}
	return span{"soaks", waiting}
}

// History lists the releases and the requests.
func History(lines []setclient.HistoryLine, o Options) string {
	t := table{columns: []column{{header: "TIME"}, {header: "AGE"}, {header: "BY"}, {header: "WHAT"}}, wide: true}
	for _, line := range lines {
		what := span{line.What, plain}
		if line.Void {
			what.tone = waiting
		} else if line.By != "" {
			what.tone = strong
		}
		t.add(span{phrase.Time(line.At.Time), plain}, span{o.age(line.At), plain}, span{line.By, plain}, what)
	}
	return t.render(o.Terminal)
}

// Rollback says what going back to a release would change, and what it cannot undo.
func Rollback(set *setclient.Set, history release.History, target *release.Release, terminal Terminal) string {
	o := Options{Unfold: true}
	root := &node{label: span{fmt.Sprintf("ApplicationSet %s/%s: back to %s", set.Namespace, set.Name, join(": ", fmt.Sprint("release ", target.Number), commitOf(target))), waiting}}
	var changing []appsetstatus.Entry
	var newer, gone []string
	byName := set.EntriesByName()
	for _, entry := range set.AllEntries() {
		switch v := target.Versions[entry.Name]; {
		case entry.Rollout == nil || entry.Rollout.Release == 0:
		case v == nil:
			newer = append(newer, entry.Name)
		case v.Number < entry.Rollout.Release:
			present := v.Spec
			if running := history.Version(entry.Name, entry.Rollout.Release); running != nil {
				present = running.Spec
			}
			entry.Rollout = entry.Rollout.DeepCopy()
			entry.Rollout.Approval = rollout.Describe(entry.Name, target, present)
			changing = append(changing, entry)
		}
	}
	for name := range target.Versions {
		if byName[name].Name == "" {
			gone = append(gone, name)
		}
	}
	slices.Sort(gone)
	if len(changing) > 0 {
		root.children = o.releases(changing, nil).children
	} else {
		root.detail("", "No Application has a later release, so this only keeps newer ones from going out.", plain)
	}
	root.detail("stay as they are, since that release lacks them: ", o.names(newer), waiting)
	root.detail("do not come back, since they are no longer generated: ", o.names(gone), waiting)
	return paragraphs(root.render(terminal), "The hooks of that release run again. What a later one did to data, such as a migration, is not undone.\n")
}

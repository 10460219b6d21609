package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Describe returns a tree of a set's waves, stages and causes, with the remedy for each reason.
func Describe(set *setclient.Set, o Options) string {
	d := newDescription(set, o)
	head, tree := Options{}.headline(set), d.applications(set)
	// A set can fail with no entry to blame, as on an annotation that cannot be understood.
	if ready := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready); ready.Status != metav1.ConditionTrue && set.Status.Summary.Failed == 0 {
		d.addRemedy(head, ready.Reason, firstName(set.Status.Applications))
	}
	return paragraphs(sections(o.Terminal, head), o.laneGrid(set), sections(o.Terminal, tree), o.notes(set), sections(o.Terminal, sources(set.Status.Sources)))
}

// DescribeApplication returns the stages of one entry of a set.
func DescribeApplication(set *setclient.Set, entry appsetstatus.Entry, o Options) string {
	d := newDescription(set, o)
	root := &node{label: span{fmt.Sprintf("Application %s of ApplicationSet %s/%s", entry.Name, set.Namespace, set.Name), strong}}
	if phase, message := set.RecordedVerdict(); phase == setclient.Stale {
		root.detail("stale: ", message, waiting)
	}
	root.detail("", set.Liveness.Note, waiting)
	root.detail("origin: ", entry.Origin, plain)
	if !lacksWaves(set) {
		root.detail("wave: ", waveName(entry), plain)
	}
	if set.UsesControls() {
		d.addControls(root, entry)
	}
	reached := true
	for _, condition := range entry.Conditions {
		if !reached {
			root.branch(span{"· " + condition.Type + ": " + string(condition.Reason), faint})
			continue
		}
		symbol := mark(condition.Status)
		label := fmt.Sprintf("%s %s: %s", symbol.text, condition.Type, condition.Reason)
		stage := root.branch(span{join(" for ", label, o.age(condition.LastTransitionTime)), symbol.tone})
		stage.detail("", condition.Message, plain)
		if condition == Explanation(entry) {
			d.addRemedyOf(stage, entry)
		}
		reached = condition.Status != metav1.ConditionFalse
	}
	generator, _, _ := strings.Cut(entry.Origin, "]")
	read := slices.DeleteFunc(slices.Clone(set.Status.Sources), func(s appsetstatus.Source) bool { return !strings.HasPrefix(s.Origin, generator+"]") })

	return sections(o.Terminal, root, list(span{"Warnings", waiting}, entry.Warnings), list(span{"Differs from Argo CD in", bad}, entry.Differences), sources(read))
}

// Refreshed returns the commits that a set's generators have read, and the verdict on it.
func Refreshed(set *setclient.Set, terminal Terminal) string {
	return sections(terminal, sources(set.Status.Sources), Options{}.headline(set))
}

// Parameters shows a YAML document under a heading.
func Parameters(document string, terminal Terminal) string {
	var out strings.Builder
	out.WriteString("\n" + terminal.paint(span{"Parameters (generated again, with secrets masked)", strong}) + "\n")
	for line := range strings.Lines(document) {
		out.WriteString("  " + Text(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

type description struct {
	Options
	// namespace and set go into the commands of remedies.
	namespace, set string
	dependsOn      []string
	// remedied has the reasons whose remedy was given, since it is given only once.
	remedied map[appsetstatus.Reason]bool
}

func newDescription(set *setclient.Set, o Options) description {
	return description{Options: o, set: set.Name, namespace: set.Namespace, dependsOn: set.DependsOn(), remedied: map[appsetstatus.Reason]bool{}}
}

// addControls tells where an entry stands in a release.
func (d description) addControls(root *node, entry appsetstatus.Entry) {
	root.detail("owner: ", entry.Owner, plain)
	root.detail("excused: ", entry.Excused, waiting)
	rollout := entry.Rollout
	if rollout == nil {
		return
	}
	root.detail("lane: ", rollout.Lane, plain)
	root.detail("runs now: ", rollout.Revision, plain)
	if rollout.Release > 0 {
		root.detail("from release: ", fmt.Sprint(rollout.Release), plain)
	}
	for _, gate := range rollout.Gates {
		root.detail("gate "+gate.Name+": ", join(": ", string(gate.Verdict), gate.Message, gate.URL), plain)
	}
	root.detail("waits for: ", rollout.WaitsFor, plain)
	if rollout.Soak != nil {
		root.detail("soaked for: ", d.age(rollout.Soak.Since), plain)
	}
	if rollout.Approval == nil {
		return
	}
	addRelease(root, rollout.Approval)
	if rollout.Approval.At != nil {
		root.detail("", join(" by ", "approved "+d.age(*rollout.Approval.At)+" ago", rollout.Approval.By), plain)
	}
}

func (d description) applications(set *setclient.Set) *node {
	status := set.Status
	root := &node{label: span{"Applications", strong}}
	held := heldBy(set)
	root.detail("", held.text, held.tone)
	if len(status.Waves) == 0 {
		d.addStages(root, status.Applications)
		return root
	}
	waves := groupBy(status.Applications, waveOf)
	slices.SortFunc(waves, func(a, b group[int, appsetstatus.Entry]) int { return cmp.Compare(a.key, b.key) })
	// An element that fails before it has a wave holds them all, so it is the first thing to see.
	if last := len(waves) - 1; last > 0 && waves[last].key == noWave && waves[last].items[0].Cause().Status == metav1.ConditionFalse {
		waves = slices.Concat(waves[last:], waves[:last])
	}
	for _, wave := range waves {
		label := span{"In no wave", plain}
		if i := slices.IndexFunc(status.Waves, func(w appsetstatus.Wave) bool { return w.Number == wave.key }); i >= 0 {
			label = waveAt(status.Waves[i], set)
		} else if wave.key != noWave {
			label.text = fmt.Sprintf("Wave %d", wave.key)
		}
		d.addStages(root.branch(label), wave.items)
	}
	return root
}

// cause is what entries are folded by.
type cause struct {
	stage  appsetstatus.Stage
	status metav1.ConditionStatus
	reason appsetstatus.Reason
}

func causeOf(entry appsetstatus.Entry) cause {
	condition := Explanation(entry)
	return cause{appsetstatus.Stage(condition.Type), condition.Status, condition.Reason}
}

// addStages adds a branch for each cause: failures first, then in the order of the stages, then the largest first.
func (d description) addStages(parent *node, entries []appsetstatus.Entry) {
	stages := appsetstatus.Stages()
	causes := largestFirst(groupBy(entries, causeOf))
	slices.SortStableFunc(causes, func(a, b group[cause, appsetstatus.Entry]) int {
		return cmp.Or(cmp.Compare(urgency(a.key.status), urgency(b.key.status)),
			cmp.Compare(slices.Index(stages, a.key.stage), slices.Index(stages, b.key.stage)))
	})
	for _, same := range causes {
		symbol, title := mark(same.key.status), string(same.key.reason)
		if same.key.stage != appsetstatus.Ready {
			title = string(same.key.stage) + ": " + title
		}
		branch := parent.branch(span{fmt.Sprintf("%s %s (%d)", symbol.text, title, len(same.items)), symbol.tone})
		d.addRemarks(branch, mapSlice(same.items, func(entry appsetstatus.Entry) remark { return remark{entry.Name, Explanation(entry).Message} }))
		if first := same.items[0]; same.key.status == metav1.ConditionFalse && first.Origin != first.Name {
			branch.detail(first.Name+" comes from ", first.Origin, faint)
		}
		d.addRemedyOf(branch, same.items[0])
	}
}

func firstName(entries []appsetstatus.Entry) string {
	if len(entries) == 0 {
		return ""
	}
	return entries[0].Name
}

// addRemedyOf adds the remedy for what explains an entry, which may be about what the entry waits for.
func (d description) addRemedyOf(parent *node, entry appsetstatus.Entry) {
	reason, application := Explanation(entry).Reason, entry.Name
	if reason == appsetstatus.ReasonSoaking && entry.Rollout != nil {
		application = entry.Rollout.WaitsFor
	}
	if reason == appsetstatus.ReasonWaitingForDependency {
		parent.detail("the set depends on ", strings.Join(d.dependsOn, ", "), faint)
	}
	d.addRemedy(parent, reason, application)
}

func (d description) addRemedy(parent *node, reason appsetstatus.Reason, application string) {
	if d.remedied[reason] {
		return
	}
	d.remedied[reason] = true
	parent.detail("→ ", reason.RemedyFor(d.namespace, d.set, application), faint)
}

func sources(read []appsetstatus.Source) *node {
	root := &node{label: span{"Sources", strong}}
	for _, source := range read {
		root.detail(source.Origin+": ", join(" at ", join(" ", source.URL, source.Revision), source.Commit), plain)
	}
	return root
}

func list(label span, lines []string) *node {
	root := &node{label: label}
	for _, line := range lines {
		root.detail("", line, plain)
	}
	return root
}

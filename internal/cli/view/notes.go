package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

var phaseTones = map[setclient.Phase]tone{setclient.Ready: good, setclient.Stalled: bad, setclient.NoController: bad}

// statusOf is the phase of a set, and its pause, which goes with any phase.
func statusOf(set *setclient.Set) span {
	phase, _ := set.Verdict()
	status := span{string(phase), cmp.Or(phaseTones[phase], waiting)}
	if set.Paused() {
		status.text += ",Paused"
		if status.tone == good {
			status.tone = waiting
		}
	}
	return status
}

func pauseNote(set *setclient.Set) string {
	switch why := set.PauseReason(); {
	case why == "":
		return ""
	case set.Paused():
		return "paused: " + why
	default:
		return "its pause has no effect, since appsetstatus does not manage it"
	}
}

// NoControllerRemedy is for a set whose status nobody keeps true.
const NoControllerRemedy = "Check that the appsetstatus controller is running and serves this set, and read its log."

// headline is the verdict on a set, its counts, and what keeps the picture from being whole.
func (o Options) headline(set *setclient.Set) *node {
	phase, _ := set.Verdict()
	status := statusOf(set)
	root := &node{label: span{fmt.Sprintf("ApplicationSet %s/%s: %s", set.Namespace, set.Name, status.text), status.tone}}
	root.detail("", pauseNote(set), waiting)
	root.detail("", o.verdictMessage(set), plain)
	if phase == setclient.NoController {
		recorded, why := set.RecordedVerdict()
		root.detail("its last status, which may no longer be true: ", join(": ", string(recorded), why), faint)
		root.detail("→ ", NoControllerRemedy, faint)
	} else {
		root.detail("", set.Liveness.Note, waiting)
	}
	if summary := set.Status.Summary; summary.Ready < summary.Total {
		root.detail("", counts(summary), plain)
	}
	root.detail("", LeftOut(set), waiting)
	return root
}

// LeftOut says why a set that was read with all its entries lacks some, if it does.
func LeftOut(set *setclient.Set) string {
	switch missing := set.Status.Summary.Omitted; {
	case set.ReportsForbidden && (missing > 0 || !set.HasEntries()):
		return "Applications are left out, since you may not list applicationsetreports.appsetstatus.io"
	case missing > 0:
		return fmt.Sprintf("left out: %s whose ApplicationSetReport was not found", Count(missing, "Application"))
	default:
		return ""
	}
}

// LivenessNotes returns a line for each thing that there is to say about the controllers of the sets.
func LivenessNotes(found []setclient.Set) string {
	var remarks []remark
	for i := range found {
		if set := &found[i]; set.Liveness.Note != "" {
			remarks = append(remarks, remark{set.Namespace + "/" + set.Name, set.Liveness.Note})
		}
	}
	var out strings.Builder
	for _, same := range groupBy(remarks, func(r remark) string { return r.text }) {
		out.WriteString(Text("note: "+Options{}.about(same)) + "\n")
	}
	return out.String()
}

func counts(summary appsetstatus.Summary) string {
	return join(": ", Count(summary.Total, "Application"),
		join(", ", some(summary.Failed, "failed"), some(summary.Progressing, "progressing"), some(summary.Ready, "ready")))
}

func waveProgress(wave appsetstatus.Wave) span {
	progress := span{fmt.Sprintf("Wave %d: %d/%d ready", wave.Number, wave.Ready, wave.Total), waiting}
	switch {
	case wave.Failed > 0:
		progress = span{join(", ", progress.text, some(wave.Failed, "failed")), bad}
	case wave.Waiting:
		progress = span{progress.text + ", waiting for an earlier wave", faint}
	case wave.Ready == wave.Total:
		progress.tone = good
	}
	return progress
}

// notes returns what both get and describe tell about a set besides its stages.
func (o Options) notes(set *setclient.Set) string {
	return sections(o.Terminal, o.releases(set.AwaitingApproval(), nil), o.heldDeletions(set.Status.HeldDeletions), o.warnings(set.Status), o.comparison(set.Status))
}

func (o Options) heldDeletions(held *appsetstatus.HeldDeletions) *node {
	if held == nil {
		return &node{}
	}
	root := &node{label: span{Count(held.Count, "held deletion"), waiting}}
	root.detail("", join(": ", o.firstNames(held.Examples, held.Count), held.Message), plain)
	return root
}

func (o Options) warnings(status appsetstatus.Status) *node {
	root := list(span{"Warnings", waiting}, status.Warnings)
	var remarks []remark
	for _, entry := range status.Applications {
		for _, warning := range entry.Warnings {
			remarks = append(remarks, remark{entry.Name, warning})
		}
	}
	o.addRemarks(root, remarks)
	return root
}

func (o Options) comparison(status appsetstatus.Status) *node {
	c := status.Comparison
	if c == nil {
		return &node{}
	}
	verdict := agreement(c)
	root := &node{label: span{"Compared with Argo CD (observe mode): " + verdict.text, verdict.tone}}
	if c.Agrees() {
		root.detail("", "a takeover would leave every Application as it is", plain)
		return root
	}
	root.detail("", join(", ", some(c.Same, "the same"), some(c.Different, "would be changed"), some(c.Missing, "would be created"),
		some(c.Extra, "would be deleted"), some(c.Unknown, "failed and cannot be compared")), plain)
	var remarks []remark
	for _, entry := range status.Applications {
		if len(entry.Differences) > 0 {
			remarks = append(remarks, remark{entry.Name, strings.Join(entry.Differences, ", ")})
		}
	}
	o.addRemarks(root, remarks)
	return root
}

// Deletions lists every Application that a confirmation would delete.
func Deletions(set *setclient.Set, held []appsetstatus.Entry, terminal Terminal) string {
	t := table{wide: true, columns: []column{{header: "NAME"}, {header: "ORIGIN"}}}
	for _, entry := range held {
		t.add(span{text: entry.Name}, span{text: entry.Origin})
	}
	why := &node{label: span{fmt.Sprintf("ApplicationSet %s/%s: %s", set.Namespace, set.Name, Count(len(held), "held deletion")), waiting}}
	why.detail("", set.Status.HeldDeletions.Message, plain)
	return paragraphs(t.render(Terminal{Color: terminal.Color}), sections(terminal, why))
}

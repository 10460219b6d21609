package failureevents

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

const (
	// MaxNamed is how many failures of one set have an Event, and how many projects get a count of the rest.
	MaxNamed = 50

	// ReasonFailures is that of the Event on a set, which has a line for each failure.
	ReasonFailures = "Failures"
	// ReasonMoreFailures is that of the Event on a project that counts the failures without an Event.
	ReasonMoreFailures = "MoreFailures"
	// ReasonCleared is what an Event turns into when its failure ends, or gives its place to another.
	ReasonCleared = "Cleared"
)

// snapshot is a set with a status that has every entry, and the rendering that it follows from.
type snapshot struct {
	set     *argo.ApplicationSet
	status  *appsetstatus.Status
	desired *pipeline.Desired
}

// lookups return nil for what is not there.
type lookups struct {
	application func(name string) *argo.Application
	project     func(name string) *argo.AppProject
}

// failure is a failed entry, and who may see it.
type failure struct {
	entry *appsetstatus.Entry
	cause appsetstatus.Condition
	// live is nil unless the set owns an Application of this name.
	live    *argo.Application
	project string
}

// String is the form that the extension parses.
func (f failure) String() string {
	subject := f.entry.Name
	if f.entry.Origin != "" && f.entry.Origin != f.entry.Name {
		subject += " from " + f.entry.Origin
	}
	if f.cause.Message != "" {
		subject += ": " + f.cause.Message
	}
	return strings.ReplaceAll(fmt.Sprintf("%s %s: %s", f.cause.Type, f.cause.Reason, subject), "\n", " ")
}

// wantedEvents returns the Events that a set should have now, without their times.
func wantedEvents(s snapshot, find lookups) []*corev1.Event {
	failures := takeTurns(failuresOf(s, find))
	if len(failures) == 0 {
		return nil
	}
	named, rest := failures[:min(len(failures), MaxNamed)], failures[min(len(failures), MaxNamed):]
	// A tenant must not write to a project that it may not use.
	admitted := func(name string) *argo.AppProject {
		if project := find.project(name); project != nil && project.AdmitsNamespace(s.set.Namespace) {
			return project
		}
		return nil
	}
	inSet := fmt.Sprintf("ApplicationSet %s/%s", s.set.Namespace, s.set.Name)

	var events []*corev1.Event
	var lines []string
	for _, f := range named {
		lines = append(lines, f.String())
		var about corev1.ObjectReference
		if f.live != nil {
			about = referenceTo("Application", f.live)
		} else if project := admitted(f.project); project != nil {
			about = referenceTo("AppProject", project)
		} else {
			continue
		}
		events = append(events, newEvent(s.set.UID, about, f.entry.Name, string(f.cause.Reason), fmt.Sprintf("%s (%s)", f, inSet)))
	}

	unnamed := map[string]int{}
	for _, f := range rest {
		unnamed[f.project]++
	}
	counted := 0
	for _, name := range slices.Sorted(maps.Keys(unnamed)) {
		if project := admitted(name); project != nil && counted < MaxNamed {
			counted++
			message := fmt.Sprintf("The %s has %d more failing in this project, without an Event of their own", inSet, unnamed[name])
			events = append(events, newEvent(s.set.UID, referenceTo("AppProject", project), "", ReasonMoreFailures, message))
		}
	}
	if len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", len(rest)))
	}
	onSet := newEvent(s.set.UID, referenceTo("ApplicationSet", s.set), "", ReasonFailures, strings.Join(lines, "\n"))
	return slices.Insert(events, 0, onSet)
}

func failuresOf(s snapshot, find lookups) []failure {
	failed := s.status.Applications[:s.status.Summary.Failed]
	if len(failed) == 0 {
		return nil
	}
	items := make(map[string]*pipeline.Item, len(s.desired.Items))
	for _, item := range s.desired.Items {
		items[cmp.Or(item.Name, item.Origin)] = item
	}
	failures := make([]failure, len(failed))
	for i := range failed {
		f := failure{entry: &failed[i], cause: failed[i].Cause()}
		if live := find.application(f.entry.Name); s.set.Owns(live) {
			f.live = live
		}
		f.project = projectOf(items[f.entry.Name], f.live)
		failures[i] = f
	}
	return failures
}

// projectOf prefers the live Application's project, since that decides who may see it. Either argument may be nil.
func projectOf(item *pipeline.Item, live *argo.Application) string {
	switch {
	case live != nil:
		return live.Placement().Project
	case item == nil:
		return ""
	case item.Rendered == nil:
		return item.Guess(nil).Project
	}
	return item.Rendered.Placement().Project
}

// takeTurns orders the failures so that thousands of one team or one cause do not crowd out the only one of another.
// Within a turn the earlier stages come first, since Argo CD shows a failure of the last by itself.
func takeTurns(failures []failure) []failure {
	type group struct {
		project, stage string
		reason         appsetstatus.Reason
	}
	stages := appsetstatus.Stages()
	var turns [][]failure
	seen := map[group]int{}
	for _, f := range failures {
		g := group{f.project, f.cause.Type, f.cause.Reason}
		if seen[g] == len(turns) {
			turns = append(turns, nil)
		}
		turns[seen[g]] = append(turns[seen[g]], f)
		seen[g]++
	}
	for _, turn := range turns {
		slices.SortStableFunc(turn, func(a, b failure) int {
			return slices.Index(stages, appsetstatus.Stage(a.cause.Type)) - slices.Index(stages, appsetstatus.Stage(b.cause.Type))
		})
	}
	return slices.Concat(turns...)
}

func referenceTo(kind string, object metav1.Object) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: argo.GroupVersion.String(), Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
	}
}

// newEvent gives the same name to each Event of one set, object and entry, so that a new cause replaces the old one.
func newEvent(set types.UID, about corev1.ObjectReference, entry, reason, message string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: about.Namespace, Name: "appsetstatus." + fingerprint.Hex(fmt.Sprintf("%s/%s/%s", set, about.UID, entry), 16),
			Labels: map[string]string{appsetstatus.LabelSetUID: string(set)},
		},
		InvolvedObject: about, Type: corev1.EventTypeWarning, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: "appsetstatus"},
	}
}

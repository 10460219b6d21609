package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/gobwas/glob"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// window is a sync window at the time of a decision.
type window struct {
	argo.SyncWindow
	active bool
	err    error
}

// window returns the gate of a member whose project would refuse an automated sync now. Argo CD would accept a
// request for one, and fail it.
func (d *decider) window(m *member) gate {
	project := m.Placement.Project
	windows, known := d.windows[project]
	if !known && d.Windows != nil {
		for _, written := range d.Windows(project) {
			active, err := written.IsActive(d.Now)
			windows = append(windows, window{written, active, err})
		}
		d.windows[project] = windows
	}
	refusal := refusalBy(windows, m)
	if refusal == "" {
		return gate{}
	}
	d.requeue(d.Now.Truncate(time.Minute).Add(time.Minute).Sub(d.Now))
	return waitingFor(appsetstatus.ReasonWaitingForWindow, fmt.Sprintf("AppProject %s: %s", project, refusal))
}

func refusalBy(windows []window, m *member) string {
	allowed, restricted := false, false
	for i, w := range windows {
		switch {
		case !w.covers(m):
		case w.err != nil:
			return fmt.Sprintf("spec.syncWindows[%d] cannot be read: %v", i, w.err)
		case w.Kind == "deny" && w.active:
			return fmt.Sprintf("the deny window %q for %s is active", w.Schedule, w.Duration)
		case w.Kind == "allow":
			restricted, allowed = true, allowed || w.active
		}
	}
	if restricted && !allowed {
		return "none of its allow windows is active"
	}
	return ""
}

func (w window) covers(m *member) bool {
	destination := m.Placement.Destination
	lists, matched := 0, 0
	check := func(patterns []string, values ...string) {
		if len(patterns) > 0 {
			lists++
		}
		if slices.ContainsFunc(patterns, func(pattern string) bool { return matchesAny(pattern, values) }) {
			matched++
		}
	}
	check(w.Applications, m.Name)
	check(w.Namespaces, destination.Namespace)
	check(w.Clusters, slices.DeleteFunc([]string{destination.Name, destination.Server}, func(s string) bool { return s == "" })...)
	return matched > 0 && (!w.AndOperator || matched == lists)
}

func matchesAny(pattern string, values []string) bool {
	compiled, err := glob.Compile(pattern)
	return err == nil && slices.ContainsFunc(values, compiled.Match)
}

package rollout

import (
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// configCondition returns Argo CD's InvalidRolloutConfig for a fault of the steps, or for none.
func configCondition(fault string) *appsetstatus.State {
	if fault == "" {
		return new(appsetstatus.Failed("ApplicationSetValidRolloutConfig", "no fault was found in the steps"))
	}
	return new(appsetstatus.Passed("ApplicationSetInvalidRolloutConfig", fault))
}

// stepsFault names the first Application that several steps select, or else the first step that selects none.
func (d *decider) stepsFault() string {
	var first, fault string
	allRendered := true
	used := make([]bool, len(d.steps))
	for i := range d.members {
		m := &d.members[i]
		if m.Rendered == nil {
			allRendered = false
			continue
		}
		selectedBy := 0
		for index, st := range d.steps {
			if !st.matches(m.Rendered.Labels) {
				continue
			}
			used[index] = true
			comesFirst := first == "" || m.Name < first
			if selectedBy > 0 && comesFirst {
				first = m.Name
				fault = fmt.Sprintf("steps %d and %d both select %s, which goes out with the earlier one", selectedBy, index+1, m.Name)
			}
			selectedBy = index + 1
		}
	}
	// What failed to render may belong to a step that looks unused.
	if unused := slices.Index(used, false); fault == "" && unused >= 0 && allRendered {
		return fmt.Sprintf("step %d selects no Application", unused+1)
	}
	return fault
}

package rollout

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// AnalysisScope is the Applications of one group and lane that name one template.
type AnalysisScope struct {
	Template string `json:"template"`
	// Wave is empty for those that match no step.
	Wave string `json:"wave,omitempty"`
	Lane string `json:"lane,omitempty"`
}

// Analysis is that of one release in a scope.
type Analysis struct {
	AnalysisScope
	Release int
	// Applications are sorted, and Revision is what the one that was changed last runs.
	Applications []string
	Revision     string
}

func (m *member) analysisScope(template string) AnalysisScope {
	scope := AnalysisScope{Template: template, Lane: m.Lane}
	if m.group != nil {
		scope.Wave = strconv.Itoa(*m.group)
	}
	return scope
}

// dueAnalyses returns those that can begin, or have begun and given no verdict.
func (d *decider) dueAnalyses() (due []Analysis) {
	scopes := map[AnalysisScope][]*member{}
	for i := range d.members {
		m := &d.members[i]
		for _, template := range m.template.analyses {
			scopes[m.analysisScope(template)] = append(scopes[m.analysisScope(template)], m)
		}
	}
	for scope, members := range scopes {
		if analysis := d.analysisOf(scope, members); analysis != nil && d.RolledBack == 0 {
			due = append(due, *analysis)
		}
	}
	slices.SortFunc(due, func(a, b Analysis) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Lane, b.Lane), cmp.Compare(a.Template, b.Template))
	})
	return due
}

// analysisOf returns nil until all that count run the release, or its verdict would be on some that it has not seen.
func (d *decider) analysisOf(scope AnalysisScope, members []*member) *Analysis {
	slices.SortFunc(members, byName)
	analysis, awaited := Analysis{AnalysisScope: scope}, false
	pending := func(g appsetstatus.Gate) bool {
		return g.Name == scope.Template && g.Verdict == appsetstatus.GatePending
	}
	for _, m := range members {
		if !m.runs {
			continue
		}
		awaited = awaited || slices.ContainsFunc(m.state.Gates, pending)
		if analysis.Applications = append(analysis.Applications, m.Name); m.state.Deployed > analysis.Release {
			analysis.Release, analysis.Revision = m.state.Deployed, m.state.Revision
		}
	}
	toCome := func(m *member) bool {
		isBehind := m.isBehind(d.History.Index(analysis.Release))
		return (!m.runs || isBehind) && !m.Excused && !m.failed && !m.Ready.IsFalse() || m.runs && m.decision.Target != m.standstill
	}
	if !awaited || analysis.Release == 0 || slices.ContainsFunc(members, toCome) {
		return nil
	}
	return &analysis
}

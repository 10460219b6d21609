package pipeline

import (
	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// salvage returns nil unless the order asks for it.
func (r *renderer) salvage(row *generate.Row) *apptemplate.Salvaged {
	if !r.Salvage || r.exhausted != nil {
		return nil
	}
	return r.templates[row.Template].Salvage(row.Params)
}

// Guess returns what was salvaged of the item, or nothing where the live Application, which may be nil, knows better:
// a row that was not generated lacks parameters, in whose place a template may have defaults.
func (i *Item) Guess(live *argo.Application) apptemplate.Salvaged {
	generated := i.State(appsetstatus.ParametersGenerated).IsTrue()
	if i.Salvaged == nil || live != nil && !generated {
		return apptemplate.Salvaged{Incomplete: true}
	}
	guess := *i.Salvaged
	guess.Incomplete = guess.Incomplete || !generated
	return guess
}

// Label returns a label of the item's Application: as rendered, else as salvaged, else the live one's, else the set's.
func (i *Item) Label(key string, live *argo.Application, set *argo.ApplicationSet) string {
	var value string
	if i.Rendered != nil {
		value = i.Rendered.Labels[key]
	} else if value = i.Guess(live).Labels[key]; value == "" && live != nil {
		value = live.Labels[key]
	}
	if value == "" {
		return set.Labels[key]
	}
	return value
}

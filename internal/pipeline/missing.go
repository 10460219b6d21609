package pipeline

import (
	"encoding/json"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
)

const maxMissingWarnings = 10

// RefuseMissing decides on [Item.Missing], in an item that is the caller's own copy. What is written is the Application
// or a merge patch for live, and either may be nil. If the write adds text that stands for a missing parameter, the item
// fails and those texts are returned. The others become warnings.
func (i *Item) RefuseMissing(live *argo.Application, written any) (refused []apptemplate.Missing) {
	if len(i.Missing) == 0 {
		return nil
	}
	var before map[string][]string
	after := textsOf(written)
	if len(after) > 0 {
		before = textsOf(live)
	}
	// That failure keeps it from being written too, and unlike this one it holds deletions.
	duplicate := i.State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonDuplicateName
	for n, m := range i.Missing {
		if !duplicate && m.Count(after[m.Field]) > m.Count(before[m.Field]) {
			refused = append(refused, m)
		} else if n < maxMissingWarnings {
			i.warn(m.Warning)
		}
	}
	i.Missing = nil
	if len(refused) > 0 {
		i.Record(appsetstatus.TemplateRendered, appsetstatus.Failed(appsetstatus.ReasonMissingParameter, refused[0].Message))
		i.FailurePlace = refused[0].Place
		i.Prepared = nil
	}
	return refused
}

func textsOf(value any) map[string][]string {
	var document any
	encoded, _ := json.Marshal(value) // Applications and patches are made of decoded JSON.
	_ = json.Unmarshal(encoded, &document)
	return apptemplate.Texts(document)
}

// missingInName returns the failure of a row whose name lacks a parameter and can be that of no Application. Such a row
// is given no name, so that it holds the deletion of whichever Application it stands for.
func missingInName(result apptemplate.Result) error {
	i := slices.IndexFunc(result.Missing, apptemplate.Missing.InName)
	if i < 0 || validateName(result.App) == nil {
		return nil
	}
	return namePlace.Wrap(appsetstatus.Errorf(appsetstatus.ReasonMissingParameter, "%s", result.Missing[i].Message))
}

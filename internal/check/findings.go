package check

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// remark is a finding whose file and line are not known yet.
type remark struct {
	severity Severity
	stage    appsetstatus.Stage
	reason   appsetstatus.Reason
	message  string
	about    fieldpath.Place
}

// remarksOn takes the texts from the entry, and their places from the item that it was made of.
func remarksOn(app *Application, item *pipeline.Item) []remark {
	var remarks []remark
	if verdict := app.Verdict(); verdict.Status != metav1.ConditionTrue {
		severity := SeverityNotChecked
		if verdict.Status == metav1.ConditionFalse {
			severity = SeverityError
		}
		about := item.FailurePlace
		if verdict.Reason == appsetstatus.ReasonOwnedByOther { // This is found after the pipeline.
			about = fieldpath.InTemplate("metadata.name")
		}
		remarks = append(remarks, remark{severity, appsetstatus.Stage(verdict.Type), verdict.Reason, verdict.Message, about})
	}
	for _, warning := range app.Warnings {
		r := remark{severity: SeverityWarning, message: warning}
		if i := slices.IndexFunc(item.PlacedWarnings, func(placed fieldpath.Warning) bool { return placed.Message == warning }); i >= 0 {
			r.about = item.PlacedWarnings[i].Place
		}
		remarks = append(remarks, r)
	}
	return remarks
}

// applicationFindings places each remark, and folds those that are equal in the same place.
func (e *evaluation) applicationFindings(apps []Application) []Finding {
	items := make(map[string]*pipeline.Item, len(e.items))
	for i := range e.items {
		items[e.items[i].Origin] = &e.items[i]
	}
	remarks := make([][]remark, len(apps))
	times := map[remark]int{}
	for i := range apps {
		// An entry's origin is not its item's if it was too long to keep whole.
		remarks[i] = remarksOn(&apps[i], cmp.Or(items[apps[i].Origin], &pipeline.Item{}))
		for _, r := range remarks[i] {
			times[r]++
		}
	}
	type placed struct {
		remark
		at Location
	}
	var findings []Finding
	index := map[placed]int{}
	for i := range apps {
		app := &apps[i]
		for _, r := range remarks[i] {
			at, field := e.place(app, r, len(apps) > 1 && times[r] == len(apps))
			n, seen := index[placed{r, at}]
			if !seen {
				n, index[placed{r, at}] = len(findings), len(findings)
				findings = append(findings, Finding{
					Severity: r.severity, Location: at, Stage: r.stage, Reason: r.reason, Message: r.message, Field: field,
				})
			}
			if app.Name != app.Origin || r.stage != appsetstatus.ParametersGenerated {
				findings[n].Applications = append(findings[n].Applications, app.Name)
			}
		}
	}
	return findings
}

// place blames the row, unless the template must be at fault or the row is in no file. Then it blames the field.
func (e *evaluation) place(app *Application, r remark, ofEveryRow bool) (at, field Location) {
	field, isField := e.locateField(app.Origin, r.about)
	switch {
	case !isField:
		return withLine(app.Location, r.about), Location{}
	case ofEveryRow || field == app.Location || r.severity == SeverityNotChecked || !writtenRow.MatchString(app.Origin):
		return field, Location{}
	default:
		return app.Location, field
	}
}

// addSetWarnings reports those of the generators and of the rollout.
func (e *evaluation) addSetWarnings() {
	for _, warning := range e.desired.PlacedWarnings {
		e.reportAt(SeverityWarning, warning.Place.SetField, warning.Message)
	}
	// A strategy has no effect either for its type, or for its steps.
	strategyField := "spec.strategy.type"
	if e.desired.Spec.Strategy.Type == "RollingSync" {
		strategyField = "spec.strategy.rollingSync"
	}
	for _, warning := range e.desired.Strategy.Warnings() {
		e.reportAt(SeverityWarning, strategyField, warning)
	}
	for _, warning := range e.desired.Strategy.UnusedWaves(e.desired.Rendered) {
		e.reportAt(SeverityWarning, "", warning)
	}
}

func sortFindings(findings []Finding) []Finding {
	order := []Severity{SeverityError, SeverityWarning, SeverityNotChecked}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity)), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return findings
}

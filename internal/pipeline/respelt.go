package pipeline

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// respeltRevisions returns the revisions of a row's Application in which a number has lost its spelling, and the row's
// other warnings. Only a second rendering, with the number quoted, tells whether it is what the revision was made of.
func respeltRevisions(template *apptemplate.Template, row *generate.Row, app *argo.Application) (missing []apptemplate.Missing, others []generate.Warning) {
	var revisions map[string]string
	for _, warning := range row.Warnings {
		number, before := warning.Number, len(missing)
		if number.Printed != "" && revisions == nil && bytes.Contains(app.Spec, []byte(number.Printed)) {
			revisions = revisionsOf(app)
		}
		for _, field := range slices.Sorted(maps.Keys(revisions)) {
			revision := revisions[field]
			if number.Printed == "" || !strings.Contains(revision, number.Printed) {
				continue
			}
			quoted := revisionsOf(template.Render(number.Quoted(row.Params)).App)[field]
			if quoted != revision && strings.Contains(quoted, number.Written) {
				at := warning.Place
				at.TemplateField = field
				missing = append(missing, apptemplate.Missing{
					Field: field, Text: revision, Whole: true, Warning: fieldpath.Warning{Message: field + ": " + warning.Message, Place: at},
				})
			}
		}
		if len(missing) == before {
			others = append(others, warning)
		}
	}
	return missing, others
}

// revisionsOf returns the targetRevision of each source, by its field. The Application may be nil.
func revisionsOf(app *argo.Application) map[string]string {
	revisions := map[string]string{}
	for field, texts := range textsOf(app) {
		if strings.HasPrefix(field, "spec.") && strings.HasSuffix(field, ".targetRevision") {
			revisions[field] = texts[len(texts)-1] // The key comes first.
		}
	}
	return revisions
}

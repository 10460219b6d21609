package pipeline

import (
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

// warningOverhead is what a warning takes in memory besides its text.
const warningOverhead = 100

// bytes is about the memory in which the receiver keeps it.
func (m *renderedRow) bytes() int {
	bytes := len(m.Name) + errorBytes(m.Err) + m.Salvaged.Bytes()
	for _, app := range [...]*wire.Application{m.Rendered, m.Prepared} {
		if app != nil {
			bytes += app.Bytes()
		}
	}
	for _, warning := range m.Warnings {
		bytes += warningOverhead + len(warning.Message) + placeBytes(warning.Place)
	}
	for _, missing := range m.Missing {
		bytes += warningOverhead + len(missing.Message) + len(missing.Text) + placeBytes(missing.Place)
	}
	return bytes
}

func errorBytes(err *wire.Error) int {
	if err == nil {
		return 0
	}
	return len(err.Message) + placeBytes(err.Place)
}

func placeBytes(p fieldpath.Place) int { return len(p.SetField) + len(p.TemplateField) + len(p.File) }

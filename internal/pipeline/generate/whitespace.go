package generate

import (
	"bytes"
	"regexp"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

const noBreakMessage = "has a no-break space (U+00A0) where YAML needs a plain one"

var (
	noBreakSpace = regexp.MustCompile(`(?m)^[ -]*([\w./-]+:)?\x{a0}`)
	tabIndent    = regexp.MustCompile(`(?m)^[ -]*\t[ \t]*[^\s#]`)
)

// firstLine returns the number of the first line that matches, or 0.
func firstLine(text []byte, pattern *regexp.Regexp) int {
	if !bytes.ContainsRune(text, '\t') && !bytes.Contains(text, []byte("\u00a0")) {
		return 0
	}
	at := pattern.FindIndex(text)
	if at == nil {
		return 0
	}
	return 1 + bytes.Count(text[:at[0]], []byte("\n"))
}

// blameWhitespace names the character behind a failure to parse, since an editor does not show it.
func blameWhitespace(text []byte, err error) error {
	if !hasReason(err, appsetstatus.ReasonInvalidParameters) {
		return err
	}
	failed := fieldpath.Of(err).Line
	if line := firstLine(text, noBreakSpace); line > 0 && (failed == 0 || line <= failed+1) {
		return fieldpath.Place{Line: line}.Wrap(invalidParameters("line %d: %s", line, noBreakMessage))
	}
	// JSON and the text of a block may be indented with tabs, so only the line of the failure counts.
	lines := bytes.Split(text, []byte("\n"))
	isJSON := bytes.IndexAny(bytes.TrimSpace(text), "{[") == 0
	if line := max(failed, 1); !isJSON && line <= len(lines) && tabIndent.Match(lines[line-1]) {
		return fieldpath.Place{Line: line}.Wrap(invalidParameters("line %d: is indented with a tab, but YAML allows only spaces", line))
	}
	return err
}

package redact

import (
	"regexp"
	"strings"
	"unicode"
)

const address = `(?:\d+\.\d+\.\d+\.\d+|\[[0-9a-fA-F:.%\w]+\]):\d+`

var unstable = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	// The source port is ephemeral, and the peer is any one of a name's addresses.
	{regexp.MustCompile(` ` + address + `->` + address), ""},
	{regexp.MustCompile(`(dial (?:tcp|udp)[46]?) ` + address), "$1"},
	{regexp.MustCompile(`(lookup \S+) on ` + address), "$1"},
	// Argo CD applies each manifest from a temporary file.
	{regexp.MustCompile(`"/(?:dev/shm|tmp)/\d+"`), "<file>"},
	{regexp.MustCompile(`(stream ID|LastStreamID)[ =]\d+`), "$1"},
	{regexp.MustCompile(`(?i)((?:request|trace|correlation|activity|ray)[ _-]?id\\?"?(?:\s*[:=]\s*|\s+)\\?"?)[\w:.+/=-]*\d(?:[\w:.+/=-]*[\w=])?`), "${1}<id>"},
	{regexp.MustCompile(`(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`), "<id>"},
	{regexp.MustCompile(`\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z| ?[+-]\d\d:?\d\d)?(?: [A-Z]{3,4}\b)?(?: m=[+-][\d.]+)?`), "<time>"},
	{regexp.MustCompile(`\b[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d(?: [A-Z]{3}| [+-]\d{4})?`), "<time>"},
}

// Stable removes what differs between two occurrences of one failure (socket addresses, request ids, UUIDs,
// temporary files and timestamps), and returns one line without control characters.
func Stable(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	text = strings.Join(words, " ")
	for _, rule := range unstable {
		text = rule.pattern.ReplaceAllString(text, rule.replacement)
	}
	return text
}

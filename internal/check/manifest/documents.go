package manifest

import (
	"bytes"
	"encoding/json"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// document is a part of a file that holds one YAML or JSON value.
type document struct {
	text []byte
	// offset is the number of lines before it.
	offset int
}

// Files that were joined with cat have a byte-order mark each.
var lineBreaks = strings.NewReplacer("\r\n\uFEFF", "\n", "\n\uFEFF", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns the text of a file as UTF-8, with line feeds and without a byte-order mark.
func Decode(data []byte) []byte {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	if bytes.ContainsAny(data, "\r\uFEFF") {
		return []byte(lineBreaks.Replace(string(data)))
	}
	return data
}

// split needs no parser, since a marker at the start of a line ends a document wherever it stands. So a syntax error
// in one document hides no other.
func split(text []byte) []document {
	if documents, ok := splitJSON(text); ok {
		return documents
	}
	var documents []document
	var start, end, offset, lines int
	hasContent := false
	cut := func() {
		if hasContent {
			documents = append(documents, document{text[start:end], offset})
		}
		start, offset, hasContent = end, lines, false
	}
	for line := range bytes.Lines(text) {
		content := line
		if rest, ok := cutMarker(line); ok {
			cut()
			content, start = rest, start+len(line)-len(rest)
		}
		content = bytes.TrimSpace(content)
		hasContent = hasContent || len(content) > 0 && content[0] != '#' && line[0] != '%'
		end, lines = end+len(line), lines+1
	}
	cut()
	return documents
}

func cutMarker(line []byte) (rest []byte, ok bool) {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return nil, false
	}
	rest = line[len("---"):]
	trimmed := bytes.TrimLeft(rest, " \t")
	return trimmed, len(trimmed) < len(rest) || len(rest) == 0 || rest[0] == '\n'
}

// splitJSON reads a stream of JSON values, as jq writes.
func splitJSON(text []byte) (documents []document, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	var counted, lines int
	for decoder.More() {
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil, false
		}
		start := int(decoder.InputOffset()) - len(value)
		lines += bytes.Count(text[counted:start], []byte("\n"))
		documents, counted = append(documents, document{value, lines}), start
	}
	return documents, len(bytes.TrimSpace(text[decoder.InputOffset():])) == 0
}

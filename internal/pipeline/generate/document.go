package generate

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
)

// document is a parsed Git file or elementsYaml. It is shared between sets and never changed.
type document struct {
	// items has the maps of a list, or else one item, whose params are nil if the text is empty.
	items  []documentItem
	isList bool
	// ignoredLine is where a further YAML document starts, if there is one.
	ignoredLine int
	// noBreakLine has a no-break space that YAML took for a part of a key or a value, if there is one.
	noBreakLine int
	// size is the length as JSON.
	size int
}

type documentItem struct {
	params  map[string]any
	respelt []respelling
}

// documents spares the parsing of unchanged files, in any commit. Its key is the content, so a caller gets only what it
// has read with its own credential.
var documents = cache.New(cache.Options{MaxBytes: 64 << 20})

type parsedDocument struct {
	doc *document
	err error
}

func parseCached(data []byte, maxBytes int64) (*document, error) {
	const bytesPerJSONByte = 10 // An estimate of the memory of maps and interfaces.
	key := fmt.Sprint(fingerprint.Hex(string(data), sha256.Size), maxBytes)
	parsed, ok := cache.Peek[parsedDocument](documents, key)
	if ok {
		return parsed.doc, parsed.err
	}
	if parsed.doc, parsed.err = parseDocument(data, maxBytes); parsed.err == nil {
		documents.Put(key, parsed, int64(bytesPerJSONByte*parsed.doc.size))
	} else {
		documents.Put(key, parsed, int64(len(parsed.err.Error())))
	}
	return parsed.doc, parsed.err
}

// parseDocument reads JSON or YAML 1.1 with the library that Argo CD uses, so that every scalar has the same value.
// That library hides lines, spellings and aliases, so text with numbers or aliases is also read as a syntax tree.
func parseDocument(data []byte, maxBytes int64) (*document, error) {
	if int64(len(data)) > maxBytes {
		return nil, tooLarge(maxBytes)
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, syntaxError(err)
	}
	text, ignoredLine := firstDocument(decoded)
	doc, err := parseText(text, maxBytes)
	if err != nil {
		return nil, blameWhitespace(text, err)
	}
	doc.ignoredLine = ignoredLine
	doc.noBreakLine = firstLine(text, noBreakSpace)
	return doc, nil
}

func parseText(text []byte, maxBytes int64) (*document, error) {
	if exceeds, err := apptemplate.AliasesExceed(text, maxBytes); err != nil {
		return nil, syntaxError(err)
	} else if exceeds {
		return nil, tooLarge(maxBytes)
	}
	encoded, err := yaml.YAMLToJSON(text)
	if err != nil {
		return nil, syntaxError(err)
	}
	var value any
	if err := json.Unmarshal(encoded, &value); err != nil {
		return nil, syntaxError(err)
	}
	doc := &document{size: len(encoded)}
	if err := doc.setItems(value); err != nil {
		return nil, err
	}
	var syntax yamlnode.Node
	if hasNumber(value) && yamlnode.Unmarshal(text, &syntax) == nil {
		doc.findRespelt(&syntax)
	}
	return doc, nil
}

func (d *document) setItems(value any) error {
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	d.isList, d.items = isList, make([]documentItem, len(values))
	for i, item := range values {
		params, isMap := item.(map[string]any)
		switch {
		case isMap || item == nil:
			d.items[i].params = params
		case isList:
			return invalidParameters("item [%d] of the list is %s, not a map", i, describe(item))
		default:
			return invalidParameters("holds %s, not a map or a list of maps", describe(item))
		}
	}
	return nil
}

func (d *document) findRespelt(syntax *yamlnode.Node) {
	nodes := syntax.Content
	if d.isList && len(nodes) == 1 {
		nodes = nodes[0].Content
	}
	for i := range min(len(nodes), len(d.items)) {
		d.items[i].respelt = respeltInYAML(nil, "", nodes[i])
	}
}

// warnings returns those of one item, in a document that goes by name.
func (d *document) warnings(name string, item int) []Warning {
	warnings := spellingWarnings(name, d.items[item].respelt)
	if d.ignoredLine > 0 {
		warnings = append(warnings, Warning{Message: d.ignoredWarning(name), Place: fieldpath.Place{Line: d.ignoredLine}})
	}
	if d.noBreakLine > 0 {
		warnings = append(warnings, Warning{Message: fmt.Sprintf("%s: line %d: %s", name, d.noBreakLine, noBreakMessage), Place: fieldpath.Place{Line: d.noBreakLine}})
	}
	return warnings
}

func (d *document) ignoredWarning(name string) string {
	return fmt.Sprintf("%s: line %d: further YAML documents are ignored; only the first is read", name, d.ignoredLine)
}

func tooLarge(maxBytes int64) error {
	return limitExceeded("more than %d bytes with aliases expanded (--max-git-file-bytes)", maxBytes)
}

func syntaxError(err error) error {
	message := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")
	switch {
	case strings.Contains(message, "excessive aliasing"):
		return limitExceeded("%s", message)
	case strings.HasPrefix(message, "unsupported map key"), strings.HasPrefix(message, "invalid map key"):
		// The library goes on to print the value. A template that was left in the file is the usual cause.
		return invalidParameters("a key is not a string; quote values that start with {{")
	}
	var at fieldpath.Place
	_, _ = fmt.Sscanf(message, "line %d:", &at.Line) // The YAML libraries give the line only in words, and not always.
	return at.Wrap(invalidParameters("%s", message))
}

// firstDocument cuts off what follows the first YAML document, and returns the line at which that has content, or
// zero. A marker at the start of a line ends a document wherever it stands, so this needs no parser.
func firstDocument(data []byte) (first []byte, ignoredLine int) {
	first = data
	var started, ended bool
	var offset, number int
	for line := range bytes.Lines(data) {
		number++
		rest, isMarker := cutMarker(line)
		if isMarker && started && !ended {
			first, ended = data[:offset+len("---")], true
		}
		rest = bytes.TrimSpace(rest)
		hasContent := len(rest) > 0 && rest[0] != '#' && line[0] != '%'
		if hasContent && ended {
			return first, number
		}
		started = started || isMarker || hasContent
		offset += len(line)
	}
	return first, 0
}

func cutMarker(line []byte) (rest []byte, ok bool) {
	if bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")) {
		if rest = line[3:]; len(rest) == 0 || strings.IndexByte(" \t\r\n", rest[0]) >= 0 {
			return rest, true
		}
	}
	return line, false
}

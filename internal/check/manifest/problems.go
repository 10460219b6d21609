package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	yamlnode "go.yaml.in/yaml/v3"
)

var (
	errorPattern = regexp.MustCompile(`(?s)^(?:error converting YAML to JSON: )?(?:yaml: )?(?:line (\d+): )?(.*)`)
	// The library counts lines from zero in the errors of its parser, and from one in those of its scanner.
	parserError  = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
	tabError     = regexp.MustCompile(`cannot start any token|tab character`)
	noBreakSpace = regexp.MustCompile(`^[ -]*([\w./-]+:)?\x{a0}`)
	tabIndent    = regexp.MustCompile(`^[ -]*\t`)
)

func (d document) problem(line int, format string, args ...any) Problem {
	return Problem{Line: d.offset + line, Message: fmt.Sprintf(format, args...), Document: d.text}
}

func (d document) invalidUTF8() (Problem, bool) {
	number := 0
	for line := range bytes.Lines(d.text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return d.problem(number, "this is neither UTF-8 nor UTF-16 with a byte-order mark: save the file as UTF-8"), true
		}
	}
	return Problem{}, false
}

func (d document) syntaxProblem(err error) Problem {
	match := errorPattern.FindStringSubmatch(err.Error())
	number, _ := strconv.Atoi(match[1])
	message := match[2]
	if parserError.MatchString(message) {
		number++
	}
	lines := bytes.Split(bytes.TrimRight(d.text, "\n"), []byte("\n"))
	number = min(max(number, 1), len(lines))
	switch line, pasted := lines[number-1], slices.IndexFunc(lines[:number], noBreakSpace.Match); {
	case pasted >= 0:
		return d.problem(pasted+1, "this line has a no-break space (U+00A0) where YAML needs a plain one")
	case tabError.MatchString(message) && tabIndent.Match(line):
		return d.problem(number, "this line is indented with a tab, but YAML allows only spaces")
	case bytes.Contains(line, []byte("{{")):
		return d.problem(number, "not valid YAML: %s; %s", message, templateAdvice)
	default:
		return d.problem(number, "not valid YAML: %s", message)
	}
}

const templateAdvice = "put a value that starts with {{ in quotes, and pass a Helm chart through helm template first"

// keyProblems finds repeated keys, of which the API server would get only one, and keys that are no text.
func (d document) keyProblems(node *yamlnode.Node, problems []Problem) []Problem {
	if node.Kind == yamlnode.MappingNode {
		first := make(map[string]int, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			key := resolve(node.Content[i])
			if key.Kind != yamlnode.ScalarNode {
				return append(problems, d.problem(key.Line, "this reads as a map inside a key: %s", templateAdvice))
			}
			if line, repeated := first[key.Value]; repeated && key.Tag != mergeTag {
				problems = append(problems, d.problem(key.Line, "duplicate key %q, first given on line %d", key.Value, d.offset+line))
				continue
			}
			first[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		problems = d.keyProblems(child, problems)
	}
	return problems
}

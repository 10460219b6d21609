package apptemplate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

const maxMessageBytes = 1024

// The fields of a set's spec that messages name.
const (
	templatePath = "template"
	patchPath    = "templatePatch"
	optionsPath  = "goTemplateOptions"
)

// at returns the failure of a field, on one line. An error without a reason is the template's fault.
func at(path string, err error) error {
	failed := appsetstatus.FailedWith(err, appsetstatus.ReasonInvalidTemplate)
	message := strings.Join(strings.Fields(failed.Message), " ")
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "..."
	}
	if path != "" {
		message = path + ": " + message
	}
	return placeOf(path).Wrap(&appsetstatus.Error{Reason: failed.Reason, Message: message})
}

// placeOf tells the set's own fields from those of the Application. The empty path is the template as a whole.
func placeOf(path string) fieldpath.Place {
	switch root, _, _ := strings.Cut(path, "["); root {
	case "":
		return fieldpath.InSet("spec." + templatePath)
	case templatePath, patchPath, optionsPath:
		return fieldpath.InSet("spec." + path)
	default:
		return fieldpath.InTemplate(path)
	}
}

func warningAt(path, message string) fieldpath.Warning {
	return fieldpath.Warning{Message: path + ": " + message, Place: placeOf(path)}
}

func panicError(cause any) error { return fmt.Errorf("cannot be evaluated: %v", cause) }

// text/template's errors have no structure but their wording.
var (
	syntaxError     = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+): (.*)$`)
	unknownFunction = regexp.MustCompile(`^function "(.*)" not defined$`)
	executionError  = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+):(\d+): executing ".*?" at <(.*?)>: `)
	missingKey      = regexp.MustCompile(`^(?:map has no entry for key "(.*)"|nil pointer evaluating .*|invalid value; expected .*)$`)
	reference       = regexp.MustCompile(`^(?:\$\w*)?(?:\.[\pL\pN_]+)+$`)
	// pipedReference finds the reference at the end of "{{ .team | ".
	pipedReference = regexp.MustCompile(`(?:\{\{-?|\(|=)\s*((?:\$\w*)?(?:\.[\pL\pN_]+)+)\s*\|\s*$`)
)

func explainSyntax(err error, source string) error {
	match := syntaxError.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	message := strings.ReplaceAll(match[2], " at "+rootName+":", " at line ")
	if name := unknownFunction.FindStringSubmatch(message); name != nil {
		message += suggest("", name[1], keysOf(functionNames()))
	}
	return errors.New(message + lineNote(source, match[1]))
}

// explain rewords a failed execution for the author of the template.
func explain(err error, source string, params map[string]any) error {
	if failure, ok := errors.AsType[*appsetstatus.Error](err); ok {
		return failure
	}
	match := executionError.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	line, column, action := match[1], match[2], strings.ReplaceAll(match[3], printedSuffix, "")
	cause := err.Error()[len(match[0]):] // It may be long, and a pattern would be slow to take it.
	if missing := missingKey.FindStringSubmatch(cause); missing != nil {
		if piped := pipedReference.FindStringSubmatch(textBefore(source, line, column)); piped != nil && missing[1] == "" {
			action = piped[1]
		}
		switch {
		case reference.MatchString(action):
			return appsetstatus.Errorf(appsetstatus.ReasonMissingParameter, "%s%s", describeMissing(action, params), lineNote(source, line))
		case missing[1] != "":
			return appsetstatus.Errorf(appsetstatus.ReasonMissingParameter, "no key %q in %s%s", missing[1], action, lineNote(source, line))
		}
	}
	return fmt.Errorf("{{%s}}: %s%s", action, cause, lineNote(source, line))
}

func textBefore(source, line, column string) string {
	lines := strings.Split(source, "\n")
	row, _ := strconv.Atoi(line) // Both are digits.
	end, _ := strconv.Atoi(column)
	if row < 1 || row > len(lines) || end > len(lines[row-1]) {
		return ""
	}
	return lines[row-1][:end]
}

func lineNote(source, line string) string {
	if strings.Contains(strings.TrimRight(source, "\n"), "\n") {
		return " (line " + line + ")"
	}
	return ""
}

// describeMissing says why a reference such as .metadata.labels.team or $item.name has no value.
func describeMissing(reference string, params map[string]any) string {
	name, fromRoot := strings.CutPrefix(strings.TrimPrefix(reference, "$"), ".")
	if !fromRoot {
		return fmt.Sprintf("no parameter %q", reference)
	}
	keys := strings.Split(name, ".")
	for i, key := range keys {
		switch value, found := lookup(params, keys[:i+1]); {
		case !found:
			parent, _ := lookup(params, keys[:i])
			return fmt.Sprintf("no parameter %q%s", name, suggest(strings.Join(append(keys[:i:i], ""), "."), key, keysOf(parent)))
		case value == nil:
			return describeNull(strings.Join(keys[:i+1], "."))
		}
	}
	return fmt.Sprintf("no parameter %q", name)
}

func describeNull(name string) string { return fmt.Sprintf("the parameter %q is null", name) }

// suggest returns a remark that names the candidate that is a slip of the pen away from word, if there is one.
func suggest(prefix, word string, candidates []string) string {
	const longWord, longestWord = 6, 256
	letters := func(text string) string { return string(slices.Sorted(slices.Values([]rune(text)))) }
	word = strings.ToLower(word)
	best, bestDistance := "", 3
	for _, candidate := range candidates {
		if len(word) > longestWord || max(len(word)-len(candidate), len(candidate)-len(word)) >= bestDistance {
			continue
		}
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(word, lower)
		plausible := distance < min(2, len(word)) || len(word) >= longWord || letters(word) == letters(lower)
		if distance < bestDistance && plausible {
			best, bestDistance = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", prefix+best)
}

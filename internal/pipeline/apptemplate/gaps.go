package apptemplate

import (
	"regexp"
	"slices"
	"strings"
)

const (
	noValue = "<no value>"
	// printedNil is what fmt makes of null, and so what the legacy dialect has for it.
	printedNil = "<nil>"
)

var (
	// nilInText is what printf, toString and the like make of a missing value, also after normalize or slugify.
	nilInText = regexp.MustCompile(`%!\w\(<nil>\)|<nil>|\b[sd]--?nil\b`)
	// rootReference finds an argument such as .path.basename.
	rootReference = regexp.MustCompile(`(?:^|[\s(])\$?((?:\.[\pL\pN_]+)+)`)
)

// gap is text that a field of the template has printed for want of a parameter.
type gap struct{ path, text, why string }

func (r *run) noteGap(text, why string) {
	if found := (gap{r.field, text, why}); len(r.gaps) < maxMissing && !slices.Contains(r.gaps, found) {
		r.gaps = append(r.gaps, found)
	}
}

// notePrinted notes a gap if the value of an action of a Go template stands for a missing parameter.
func (r *run) notePrinted(action string, value any) {
	switch printed, _ := value.(string); {
	case len(r.gaps) == maxMissing:
	case value == nil:
		why := r.lackedBy(action)
		if reference.MatchString(action) {
			why = describeMissing(action, r.params)
		} else if why == "" {
			why = "{{" + action + "}} has no value"
		}
		r.noteGap(noValue, why)
	case strings.Contains(printed, "nil"):
		// The text may as well be part of the action, or of a parameter such as the title of a pull request.
		text := nilInText.FindString(printed)
		if why := r.lackedBy(action); why != "" && text != "" && !strings.Contains(action, text) && holder(r.params, text) == "" {
			r.noteGap(text, why)
		}
	}
}

// lackedBy describes the first parameter that an action names and the row has no value for, if there is one.
func (r *run) lackedBy(action string) string {
	for _, match := range rootReference.FindAllStringSubmatch(action, -1) {
		if value, _ := lookup(r.params, strings.Split(match[1][1:], ".")); value == nil {
			return describeMissing(match[1], r.params)
		}
	}
	return ""
}

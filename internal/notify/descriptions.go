package notify

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// maxPlaceBytes leaves most of a description to the error.
const maxPlaceBytes = 48

var (
	// fileInOrigin finds the path in the origin of a row from a Git file, unless that had to be quoted.
	fileInOrigin = regexp.MustCompile(`\bgit\.files\[([^"\]]+)\]`)
	// errorWrapping is what Argo CD puts before the error of a tool or a parser: its own steps, and the tool's command line.
	errorWrapping = regexp.MustCompile(`^(?:.*rpc error: code = \w+ desc = )?(?:Manifest generation error \(cached\): )?(?:.*exit status \d+: )?(?:Error: )?` +
		`|failed to unmarshal manifest: |error converting YAML to JSON: (?:yaml: )?`)
	outage = regexp.MustCompile(`code = (Unavailable|DeadlineExceeded|Canceled)`)
)

// isBuildFailure reports whether Argo CD cannot make manifests of a source, as opposed to not reaching its own parts.
func isBuildFailure(cause appsetstatus.Condition) bool {
	return cause.Reason == "ComparisonError" && strings.Contains(cause.Message, "generate manifest") && !outage.MatchString(cause.Message)
}

// describeFailure returns the reason and the place, and for a private repository the error too.
func (d *decider) describeFailure(failure *subject, count int) (public, private string) {
	item := failure.item
	if hiding := d.hidingFailure(failure.Origin); item == noItem && hiding != nil {
		item = hiding
	}
	text, where := failure.cause.Message, failure.Name
	if file := fileInOrigin.FindStringSubmatch(failure.Origin); file != nil && !isHealthFailure(failure) {
		where = file[1]
	}
	if at := item.FailurePlace; at.File != "" {
		where = at.File
		text = strings.TrimPrefix(text, at.File+": ")
		if at.Line > 0 {
			where += fmt.Sprintf(":%d", at.Line)
			text = strings.TrimPrefix(text, fmt.Sprintf("line %d: ", at.Line))
		}
	}
	public = lettersOf(failure.cause.Reason)
	if where != "" {
		public += " in " + phrase.AndMore([]string{shorten(d.settings.redact(where), maxPlaceBytes)}, count)
	}
	if text = errorWrapping.ReplaceAllString(d.settings.redact(text), ""); text == "" {
		return public, ""
	}
	return public, public + ": " + shorten(text, scm.MaxStatusDescription-len(public+": "))
}

// describeProgress says which wave a commit has reached: the first that is not ready at it. The position is zero in a
// set without waves.
func describeProgress(readyByWave map[int]bool) (position int, description string) {
	waves := slices.Sorted(maps.Keys(readyByWave))
	at := slices.IndexFunc(waves, func(wave int) bool { return !readyByWave[wave] })
	if at < 0 {
		return len(waves), "Waiting for the Applications to be ready"
	}
	return at + 1, fmt.Sprintf("Reached wave %d (%d of %d)", waves[at], at+1, len(waves))
}

func urlOf(s *subject) string {
	if s.item.Rendered == nil {
		return ""
	}
	return strings.TrimSpace(s.item.Rendered.Annotations[appsetstatus.AnnotationURL])
}

// previewLink returns the URL that the template gives a commit's Applications, or nothing.
func (d *decider) previewLink(c *commitSummary) string {
	if c.linked == nil {
		return ""
	}
	link, err := url.Parse(urlOf(c.linked))
	if err != nil || link.Host == "" || link.Scheme != "https" && link.Scheme != "http" {
		d.addProblem("%s of the Application %s is not an http or https URL", appsetstatus.AnnotationURL, c.linked.Name)
		return ""
	}
	return redact.URL(link.String())
}

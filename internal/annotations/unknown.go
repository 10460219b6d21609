package annotations

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const prefix = "appsetstatus.io/"

// ofApplications have a meaning in a template.
var ofApplications = []string{
	appsetstatus.AnnotationApproval, appsetstatus.AnnotationExcused, appsetstatus.AnnotationMovedFrom,
	appsetstatus.AnnotationPaused, appsetstatus.AnnotationSoak, appsetstatus.AnnotationURL,
	appsetstatus.AnnotationDeadline, appsetstatus.AnnotationGates, appsetstatus.AnnotationAnalysis,
}

// UnknownOnSet returns a problem for each annotation of a set that looks like ours and has no effect there.
func UnknownOnSet(annotations map[string]string) []Problem {
	return unknown(annotations, keys, ofApplications, "in the template")
}

// UnknownInTemplate is the same for a rendered Application.
func UnknownInTemplate(annotations map[string]string) []Problem {
	return unknown(annotations, ofApplications, keys, "on the set")
}

func unknown(annotations map[string]string, known, elsewhere []string, where string) (problems []Problem) {
	for key := range maps.Keys(annotations) {
		if !looksLikeOurs(key) || slices.Contains(known, key) {
			continue
		}
		advice := ""
		if slices.Contains(elsewhere, key) {
			advice = " here (it belongs " + where + ")"
		} else if meant := nearest(prefix+key[strings.LastIndexAny(key, "/.")+1:], known); meant != "" {
			advice = fmt.Sprintf(" (did you mean %q?)", meant)
		}
		problems = append(problems, Problem{key, fmt.Errorf("this annotation has no effect%s", advice)})
	}
	slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.Key, b.Key) })
	return problems
}

// looksLikeOurs also takes a prefix with a slip in it, such as appsetstatus/ or appset-status.io/.
func looksLikeOurs(key string) bool {
	const slips = 3
	domain, _, _ := strings.Cut(strings.ToLower(key), "/")
	return strings.HasPrefix(domain, "appsetstatus") || strings.HasPrefix(domain, "ap") && levenshtein.ComputeDistance(domain+"/", prefix) <= slips
}

// nearest allows a mistake in every third letter after the prefix.
func nearest(key string, known []string) (best string) {
	least := max(2, (len(key)-len(prefix))/3) + 1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(key), candidate); distance < least {
			best, least = candidate, distance
		}
	}
	return best
}

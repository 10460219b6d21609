package check

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
)

// checkPatterns warns of the directory patterns that match in no repository.
func (e *evaluation) checkPatterns() {
	withHidden := e.argoCD.settings.on(SettingHiddenDirectories)
	for _, g := range writtenGenerators(e.desired.Spec.Generators, nil) {
		var patterns []struct {
			Path    string
			Exclude bool
		}
		if g.kind != "git" || json.Unmarshal(g.fields["directories"], &patterns) != nil {
			continue
		}
		for i, pattern := range patterns {
			// Excluding a hidden directory does no harm.
			if why := whyNeverMatched(pattern.Path, withHidden || pattern.Exclude); why != "" && !isTemplated(pattern.Path) {
				field := fmt.Sprintf("spec.%s.directories[%d].path", g.path, i)
				e.reportAt(SeverityWarning, field, fmt.Sprintf("%s: the pattern %q can never match: %s", field, pattern.Path, why))
			}
		}
	}
}

func whyNeverMatched(pattern string, withHidden bool) string {
	clean := strings.TrimPrefix(path.Clean(pattern), "/")
	segments := strings.Split(clean, "/")
	switch {
	case clean == "." || clean == "":
		return "the root of a repository is not among its directories"
	case segments[0] == "..":
		return "it leads out of the repository"
	case clean != pattern:
		return fmt.Sprintf("it is compared as it is written, so write %q", clean)
	case !withHidden && slices.ContainsFunc(segments, func(segment string) bool { return strings.HasPrefix(segment, ".") }):
		return "directories whose names start with a dot are left out, unless --include-hidden-directories is set"
	}
	return ""
}

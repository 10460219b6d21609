package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
)

var (
	// The runner also looks for commands in its older form, anywhere in a line.
	dataEscapes     = strings.NewReplacer("%", "%25", "##[", `#\x23[`)
	propertyEscapes = strings.NewReplacer("%", "%25", "##[", `#\x23[`, ":", "%3A", ",", "%2C")

	annotationLevels = map[check.Severity]string{check.SeverityError: "error", check.SeverityWarning: "warning", check.SeverityNotChecked: "notice"}
)

// CheckGitHub returns the findings and the deletions as workflow commands of GitHub Actions. Files are named relative
// to the workspace, if one is given.
func CheckGitHub(result *check.Result, workspace string) string {
	var out strings.Builder
	annotate := func(level string, at check.Location, title, message string) {
		properties := "file=" + propertyEscapes.Replace(Text(inWorkspace(workspace, at.File)))
		if at.Line > 0 {
			properties += ",line=" + strconv.Itoa(at.Line)
		}
		fmt.Fprintf(&out, "::%s %s,title=%s::%s\n", level, properties, propertyEscapes.Replace(Text(title)), dataEscapes.Replace(Text(message)))
	}
	for _, f := range allFindings(result) {
		title := cmp.Or(findingCause(f), join(" ", "ApplicationSet", string(f.Severity)))
		message := join(": ", fewNames(f.Applications), f.Message)
		if f.Field.File != "" {
			message += " (the field is at " + f.Field.Place() + ")"
		}
		annotate(annotationLevels[f.Severity], f.Location, title, message)
	}
	for i := range result.Sets {
		for _, same := range foldChanges(result.Sets[i].Changes) {
			if same.Action == check.ActionDelete {
				annotate("notice", result.Sets[i].Location, "Deletes "+Count(len(same.names), "Application"), strings.Join(same.names, ", "))
			}
		}
	}
	for _, same := range foldResources(result.Manifests) {
		if same.Action == impact.Prune && len(same.Files) > 0 {
			annotate("notice", check.Location{File: same.Files[0]}, "Prunes "+same.Kind, same.title+": "+strings.Join(same.details, "; "))
		}
	}
	out.WriteString(dataEscapes.Replace(Text(join(". ", summaryLine(result), changesLine(result)))) + "\n")
	return out.String()
}

func inWorkspace(workspace, file string) string {
	absolute, err := filepath.Abs(file)
	if err != nil || workspace == "" {
		return file
	}
	if relative, err := filepath.Rel(workspace, absolute); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return file
}

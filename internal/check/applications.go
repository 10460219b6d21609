package check

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// checkApplications warns of what the controller would write, but Argo CD would then refuse to deploy.
func (e *evaluation) checkApplications(ctx context.Context) {
	projects := e.argoCD.newPermissions(ctx)
	directories := map[[2]string]sets.Set[string]{}
	isMissing := func(source reposerver.Source) bool {
		key := [2]string{source.RepoURL, source.TargetRevision}
		known, asked := directories[key]
		if !asked {
			known = e.argoCD.repositories.directoriesUnderReview(source.RepoURL, source.TargetRevision)
			directories[key] = known
		}
		return known != nil && source.Chart == "" && !known.Has(path.Clean(source.Path))
	}
	if len(e.applications) == 0 && e.desired.Spec.TemplatePatch == "" {
		var template struct{ Spec json.RawMessage }
		_ = json.Unmarshal(e.desired.Spec.Template, &template) // The shape of the set has been checked.
		for _, source := range reposerver.Sources(template.Spec) {
			if field := "spec.template." + source.Field + ".path"; !isTemplated(source.Path+source.TargetRevision) && isMissing(source) {
				e.reportAt(SeverityWarning, field, fmt.Sprintf("%s: the checkout has no directory %q", field, source.Path))
			}
		}
	}
	for i := range e.items {
		item := &e.items[i]
		if !applicable(item) {
			continue
		}
		project := projects.of(ctx, item.Placement.Project)
		if destination := item.Placement.Destination; project != nil && projects.forbidsDestination(project, destination) {
			warnOfField(item, "spec.destination", "the project %q does not allow the namespace %q on %s", project.Name, destination.Namespace, destination.Name+destination.Server)
		}
		for _, source := range reposerver.Sources(item.Prepared.Spec) {
			if project != nil && projects.forbidsRepository(project, source.RepoURL) {
				warnOfField(item, source.Field+".repoURL", "the project %q does not allow the repository %q", project.Name, redact.URL(source.RepoURL))
			}
			if isMissing(source) {
				warnOfField(item, source.Field+".path", "the checkout has no directory %q", source.Path)
			}
		}
	}
}

func warnOfField(item *pipeline.Item, field, format string, args ...any) {
	message := field + ": " + fmt.Sprintf(format, args...)
	warn(item, message)
	item.PlacedWarnings = append(slices.Clip(item.PlacedWarnings), fieldpath.Warning{Message: message, Place: fieldpath.InTemplate(field)})
}

// directoriesUnderReview returns nil unless a working tree stands for the revision.
func (r *repositories) directoriesUnderReview(url, revision string) sets.Set[string] {
	root := r.rootUnderReview(url, revision)
	if root == "" {
		return nil
	}
	tree, err := r.once(root, "", func() (git.Tree, error) { return git.WorkingTree(root) })
	if err != nil {
		return nil
	}
	return sets.New(tree.Directories()...).Insert(".")
}

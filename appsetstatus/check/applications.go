package check

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// applicationSource is where an Application gets its manifests.
type applicationSource struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	// field leads to it in the Application.
	field string
}

func applicationSources(app *argo.Application) []applicationSource {
	var spec struct {
		Source   *applicationSource  `json:"source"`
		Sources  []applicationSource `json:"sources"`
		Hydrator *struct {
			DrySource applicationSource `json:"drySource"`
		} `json:"sourceHydrator"`
	}
	_ = json.Unmarshal(app.Spec, &spec) // The renderer has checked the types.
	switch {
	case spec.Hydrator != nil:
		spec.Hydrator.DrySource.field = "spec.sourceHydrator.drySource"
		return []applicationSource{spec.Hydrator.DrySource}
	case len(spec.Sources) == 0 && spec.Source != nil:
		spec.Source.field = "spec.source"
		return []applicationSource{*spec.Source}
	}
	for i := range spec.Sources {
		spec.Sources[i].field = argo.ItemPath("spec.sources", i)
	}
	return spec.Sources
}

// checkApplications warns of what the controller would write, but Argo CD would then refuse to deploy.
func (e *evaluation) checkApplications(ctx context.Context) {
	projects := e.argoCD.newPermissions(ctx)
	directories := map[[2]string]map[string]bool{}
	for i := range e.items {
		item := &e.items[i]
		if !applicable(item) {
			continue
		}
		project := projects.of(ctx, item.Placement.Project)
		if destination := item.Placement.Destination; project != nil && projects.forbidsDestination(project, destination) {
			warnOfField(item, "spec.destination", "the project %q does not allow the namespace %q on %s", project.Name, destination.Namespace, destination.Name+destination.Server)
		}
		for _, source := range applicationSources(item.Prepared) {
			if project != nil && projects.forbidsRepository(project, source.RepoURL) {
				warnOfField(item, source.field+".repoURL", "the project %q does not allow the repository %q", project.Name, redact.URL(source.RepoURL))
			}
			key := [2]string{source.RepoURL, source.TargetRevision}
			known, asked := directories[key]
			if !asked {
				known = e.argoCD.repositories.directoriesUnderReview(source.RepoURL, source.TargetRevision)
				directories[key] = known
			}
			if known != nil && source.Chart == "" && !known[path.Clean(source.Path)] {
				warnOfField(item, source.field+".path", "the checkout has no directory %q", source.Path)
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
func (r *repositories) directoriesUnderReview(url, revision string) map[string]bool {
	i := slices.IndexFunc(r.checkouts, func(c checkout) bool { return c.standsFor(url) })
	if i < 0 || !r.underReview(r.checkouts[i], revision) {
		return nil
	}
	root := r.checkouts[i].root
	tree, err := r.once(root, "", func() (git.Tree, error) { return git.WorkingTree(root) })
	if err != nil {
		return nil
	}
	directories := map[string]bool{".": true}
	for _, directory := range tree.Directories() {
		directories[directory] = true
	}
	return directories
}

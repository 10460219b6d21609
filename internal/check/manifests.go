package check

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

// looksDeployable matches the name of a file of Helm or Kustomize, or the text of a manifest.
var looksDeployable = regexp.MustCompile(`(?m)\A(Chart|kustomization|.*values.*)\.ya?ml$|^apiVersion:`)

// deployment is an Application as one side has it.
type deployment struct {
	app    *argo.Application
	argoCD *argoCD
}

// transition is an Application before and after, either of which may be nil.
type transition struct {
	before, after *deployment
	// files are those that define it.
	files []string
	wave  *int
	// rolloutPrunes says that a rollout starts its syncs in place of the automated ones, and prunes as they would.
	rolloutPrunes bool
}

// renderManifests adds to the result what the Applications deploy, or how that changes. Without a base, before is nil.
func (s *session) renderManifests(ctx context.Context, head, before *side, result *Result) {
	options := impact.Options{Compare: before != nil, All: s.options.Manifests == ManifestsAll, Show: shownPath}
	if before != nil {
		options.Changed = head.changedSince(before.at)
	}
	plain, edits := plainTransitions(ctx, head, before)
	var pairs []impact.Pair
	realPaths := map[string]string{}
	for _, t := range append(head.transitions(result), plain...) {
		if t.after == nil && !slices.ContainsFunc(t.before.app.Finalizers, argo.IsResourcesFinalizer) {
			continue
		}
		pair := impact.Pair{Name: cmp.Or(t.after, t.before).app.Name, Before: t.before.side(), After: t.after.side(), Wave: t.wave}
		pair.Prunes = t.rolloutPrunes || t.after != nil && t.after.app.SyncPolicy().Prunes()
		if t.before != nil && t.after != nil { // The base's credentials may be gone, or not be there yet.
			server := *pair.Before.Server
			server.Installation, pair.Before.Server = pair.After.Server.Installation, &server
		}
		for _, file := range t.files {
			if realPaths[file] == "" {
				realPaths[file] = realPath(file)
			}
			pair.Definitions = append(pair.Definitions, realPaths[file])
		}
		pairs = append(pairs, pair)
	}
	found := impact.Run(ctx, pairs, options)
	result.Manifests = &found.Report
	for _, edit := range edits {
		if !slices.ContainsFunc(found.Changes, func(c impact.Change) bool { return c.Kind == edit.Kind && c.Name == edit.Name }) {
			found.Changes = append(found.Changes, edit)
		}
	}
	for _, fault := range found.Faults {
		result.addFault(fault.Application, Location{shownPath(fault.File), fault.Line}, fault.Message)
	}
	if before != nil && (head.inputs.hidesApplications || !slices.ContainsFunc(pairs, impact.Pair.ReadsCheckout)) {
		for _, file := range options.Changed {
			if !found.Reached.Has(file) && head.mayBeDeployed(file) {
				found.Unread = append(found.Unread, shownPath(file))
			}
		}
	}
}

// addFault folds equal faults.
func (r *Result) addFault(application string, at Location, message string) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Location == at && f.Message == message })
	if i < 0 {
		i, r.Findings = len(r.Findings), append(r.Findings, Finding{Severity: SeverityError, Location: at, Message: message})
	}
	r.Findings[i].Applications = append(r.Findings[i].Applications, application)
}

// shownPath takes an absolute path.
func shownPath(path string) string {
	if relative, err := filepath.Rel(realPath("."), path); err == nil && len(relative) < len(path) {
		path = relative
	}
	return filepath.ToSlash(path)
}

// changedSince returns absolute paths, sorted. If the working tree cannot be read whole, every file may have changed.
func (s *side) changedSince(at *base) []string {
	changed := slices.Clone(at.Files())
	if now, err := (&repositories{trees: s.trees}).workingTree(at.root); err == nil {
		changed = git.Changed(at.Tree, now)
	}
	for i := range changed {
		changed[i] = filepath.Join(at.root, changed[i])
	}
	slices.Sort(changed)
	return changed
}

// mayBeDeployed reports whether an absolute file looks like part of a source, and is not among what was compared already.
func (s *side) mayBeDeployed(file string) bool {
	isOfSet := slices.ContainsFunc(s.inputs.sets, func(input *setInput) bool {
		_, inside := relativeTo(realPath(filepath.Dir(input.manifest.BuiltBy)), file)
		return input.manifest.BuiltBy != "" && inside
	})
	var content []byte
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
		content, _ = readFile(file)
	}
	isCompared := isOfSet || isOurs.Match(content) || isApplication.Match(content) && !strings.Contains(file, "templates")
	return isManifestName(file) && !isCompared && looksDeployable.Match(append([]byte(filepath.Base(file)+"\n"), content...))
}

// transitions returns those of the Applications of sets, after the sets were compared with the base, if there is one.
func (s *side) transitions(result *Result) (all []transition) {
	for i, e := range s.evaluations {
		origins := map[string]string{}
		for _, app := range result.Sets[i].Applications {
			origins[app.Name] = app.File
		}
		for _, item := range e.items {
			if !applicable(&item) || e.awaited[item.Name] != "" {
				continue
			}
			now := &deployment{item.Prepared, e.argoCD}
			t, isCompared := e.transitions[item.Name]
			if !isCompared {
				t = transition{before: now, after: now}
			}
			t.files = []string{e.manifest.File, e.manifest.Unit(), origins[item.Name]}
			t.rolloutPrunes = e.desired.Strategy.Active() && item.Rendered.SyncPolicy().Prunes()
			if item.Rollout != nil {
				t.wave = item.Rollout.Wave
			}
			all = append(all, t)
		}
	}
	return append(all, s.deleted...)
}

// plainTransitions returns those of the Applications that are written out among the inputs, and the edits of these.
func plainTransitions(ctx context.Context, head, before *side) (all []transition, edits []impact.Change) {
	now, old := head.plainApplications(ctx), before.plainApplications(ctx)
	for _, sameFile := range []bool{true, false} {
		for i := range now {
			j := slices.IndexFunc(old, func(t transition) bool {
				a, b := t.after.app, now[i].after.app
				return a.Name == b.Name && a.Namespace == b.Namespace && (!sameFile || slices.Equal(t.files, now[i].files))
			})
			if j >= 0 && now[i].before == nil {
				now[i].before = old[j].after
				old = slices.Delete(old, j, j+1)
			}
		}
	}
	for _, t := range old {
		if !slices.Contains(head.inputs.unread, t.files[1]) && !head.generates(t.after.app) {
			now = append(now, transition{before: t.after, files: t.files})
		}
	}
	for _, t := range now {
		if t.before == nil {
			continue
		}
		name := t.before.app.Name
		if diff := impact.Hunks(t.before.document(), t.after.document()); diff != "" {
			edits = append(edits, impact.Change{Application: name, Action: impact.Update, Kind: "Application", Name: name, Diff: diff, Files: t.files[:1]})
		}
	}
	return now, edits
}

// plainApplications returns each as a new one. It may be called on nil.
func (s *side) plainApplications(ctx context.Context) (all []transition) {
	for i := 0; s != nil && i < len(s.inputs.objects); i++ {
		object, app := s.inputs.objects[i], &argo.Application{}
		if _, ok := object.Object.(*metav1.PartialObjectMetadata); !ok || json.Unmarshal(object.manifest.JSON, app) != nil {
			continue
		}
		isForm := len(validation.IsDNS1123Subdomain(app.Name)) > 0 // No cluster would take it as it is.
		if app.Namespace = object.GetNamespace(); !isForm && argo.OwnerName(app) == "" && len(reposerver.Sources(app.Spec)) > 0 && !s.generates(app) {
			unit := object.manifest.Unit()
			all = append(all, transition{after: &deployment{app, s.argoCDOf(ctx, unit, app.Namespace)}, files: []string{object.manifest.File, unit}})
		}
	}
	return all
}

func (s *side) generates(app *argo.Application) bool {
	return slices.ContainsFunc(s.evaluations, func(e *evaluation) bool { return e.set.Namespace == app.Namespace && e.applications[app.Name] != nil })
}

// document is empty for nil.
func (d *deployment) document() (text string) {
	if d != nil {
		text, _ = toyaml.Document(d.app) // It was decoded from JSON.
	}
	return text
}

// side is nil for nil.
func (d *deployment) side() *impact.Side {
	if d == nil {
		return nil
	}
	spec := d.app.Placement()
	app := reposerver.Application{
		Name: d.app.Name, InstanceName: d.app.Name, Project: spec.Project, Namespace: spec.Destination.Namespace,
		Sources: reposerver.Sources(d.app.Spec), Cluster: d.argoCD.clusterAt(spec.Destination), Settings: d.argoCD.renderSettings,
	}
	if namespace := cmp.Or(d.app.Namespace, d.argoCD.home); namespace != d.argoCD.home {
		app.InstanceName = namespace + "_" + app.Name
	}
	return &impact.Side{Application: app, Server: d.argoCD.server}
}

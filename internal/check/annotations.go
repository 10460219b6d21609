package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const templateAnnotations = "spec.template.metadata.annotations"

func annotationPath(key string) string { return argo.FieldPath("metadata.annotations", key) }

func (s *setInput) validateAnnotations() {
	for _, problem := range annotations.Read(s.set.Annotations, plan.Limit{}).Problems {
		s.refuseAnnotation(problem.Key, appsetstatus.ReasonInvalidSettings, problem.Cause)
	}
	problems := annotations.UnknownOnSet(s.set.Annotations)
	if value := s.set.Annotations[appsetstatus.AnnotationCommitStatus]; appsetstatus.Reasoned(value) != "" {
		if _, err := scm.ParseStatusAccess(value); err != nil {
			problems = append(problems, annotations.Problem{Key: appsetstatus.AnnotationCommitStatus, Cause: err})
		}
	}
	for _, problem := range problems {
		path := annotationPath(problem.Key)
		s.reportAt(SeverityWarning, path, fmt.Sprintf("%s: %v", path, problem.Cause))
	}
}

func (s *setInput) refuseAnnotation(key string, reason appsetstatus.Reason, cause error) {
	path := annotationPath(key)
	s.failAt(reason, path, fmt.Sprintf("%s: %v", path, cause))
}

// checkEffects warns of the settings that do nothing.
func (e *evaluation) checkEffects(allowsNewer bool) {
	warnings := annotations.Ineffective(e.set, e.desired.Spec, e.desired.Strategy, e.desired.Rendered)
	for _, g := range writtenGenerators(e.desired.Spec.Generators, nil) {
		if field := "spec." + g.path; g.kind == "oci" && !allowsNewer {
			warnings[field] = field + ": the CRD of Argo CD 3.5 and earlier drops this generator; with a newer one, set --allow-unknown-fields"
		}
	}
	for _, field := range slices.Sorted(maps.Keys(warnings)) {
		e.reportAt(SeverityWarning, field, warnings[field])
	}
}

// checkDependencies takes all sets of the same Argo CD.
func (e *evaluation) checkDependencies(sets []*evaluation) {
	lookup := func(name string) *argo.ApplicationSet {
		i := slices.IndexFunc(sets, func(other *evaluation) bool { return other.key() == e.set.Namespace+"/"+name })
		if i < 0 {
			return nil
		}
		return sets[i].set
	}
	for _, dependency := range depend.Of(e.set) {
		if path := annotationPath(appsetstatus.AnnotationDependsOn); lookup(dependency.Set) == nil {
			e.reportAt(SeverityNotChecked, path, fmt.Sprintf("%s: the set %q is not among the inputs", path, dependency.Set))
		}
	}
	if err := depend.CheckCycle(e.set, lookup); err != nil {
		e.refuseAnnotation(appsetstatus.AnnotationDependsOn, appsetstatus.ReasonInvalidSettings, err)
	}
}

// checkTemplateAnnotations covers those of the rendered Applications, and those that the template spells out.
func (e *evaluation) checkTemplateAnnotations(progressiveSyncs bool) {
	written := e.desired.Spec.TemplateMetadata().Annotations
	all := map[string]string{}
	maps.Copy(all, written)
	maps.DeleteFunc(all, func(key, _ string) bool { return isTemplated(key) })
	anyRendered := false
	for i := range e.items {
		item := &e.items[i]
		if item.Rendered == nil {
			continue
		}
		anyRendered = true
		maps.Copy(all, item.Rendered.Annotations)
		if _, _, err := plan.Predecessor(item.Rendered); err != nil && applicable(item) {
			item.Record(appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, err.Error()))
			item.FailurePlace = fieldpath.InTemplate(annotationPath(appsetstatus.AnnotationMovedFrom))
		}
	}
	for _, problem := range annotations.UnknownInTemplate(all) {
		path := argo.FieldPath(templateAnnotations, problem.Key)
		e.reportAt(SeverityWarning, path, fmt.Sprintf("%s: %v", path, problem.Cause))
	}
	if !anyRendered {
		e.checkControlsWithoutRows(written, progressiveSyncs)
	}
}

// checkControlsWithoutRows finds what each Application would be refused for.
func (e *evaluation) checkControlsWithoutRows(written map[string]string, progressiveSyncs bool) {
	strategy, err := rollout.NewStrategy(e.set, e.desired.Spec, progressiveSyncs)
	if err != nil {
		e.failAt(appsetstatus.ReasonInvalidSettings, cmp.Or(fieldpath.Of(err).SetField, annotationPath(appsetstatus.AnnotationSyncWaves)), err.Error())
		return
	}
	app := &argo.Application{Spec: json.RawMessage("{}")}
	app.Annotations = maps.Clone(written)
	maps.DeleteFunc(app.Annotations, func(_, value string) bool { return isTemplated(value) })
	_, controlErr := strategy.Prepare(app)
	_, _, moveErr := plan.Predecessor(app)
	if err := cmp.Or(controlErr, moveErr); err != nil {
		e.failAt(appsetstatus.FailedWith(err, appsetstatus.ReasonInvalidSettings).Reason, templateAnnotations, err.Error())
	}
}

func isTemplated(text string) bool { return strings.Contains(text, "{{") }

package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// evaluation is a set after the pipeline.
type evaluation struct {
	*setInput
	argoCD  *argoCD
	desired *pipeline.Desired
	items   []pipeline.Item
	// workingTrees are the directories that its generators read.
	workingTrees []string
	// applications has those that were rendered, by name.
	applications map[string]*argo.Application
	// awaited has the set that still holds each Application which this one claims.
	awaited map[string]string
	// moves has the other end of each Application that moves, and transitions those that were compared with the base.
	moves       map[string]member
	transitions map[string]transition
}

// evaluate runs every set of a side.
func (s *side) evaluate(ctx context.Context) {
	warned := map[string]bool{}
	for _, input := range s.inputs.sets {
		e := &evaluation{setInput: input, argoCD: s.argoCDOf(ctx, input.manifest.Unit(), input.set.Namespace), desired: &pipeline.Desired{Spec: &argo.SetSpec{}}}
		e.applications, e.awaited = map[string]*argo.Application{}, map[string]string{}
		e.moves, e.transitions = map[string]member{}, map[string]transition{}
		if i := slices.IndexFunc(s.evaluations, func(other *evaluation) bool { return other.key() == e.key() && s.together(e, other) }); i >= 0 && !warned[e.key()] {
			warned[e.key()] = true
			e.reportAt(SeverityWarning, "metadata.name", fmt.Sprintf("metadata.name: this set is also defined at %s%s", s.evaluations[i].where(), e.adviceOn(s.evaluations[i])))
		}
		if !input.malformed {
			e.run(ctx)
		}
		s.evaluations = append(s.evaluations, e)
	}
	s.noteClaims()
}

// together reports whether two sets are for the same Argo CD.
func (s *side) together(a, b *evaluation) bool {
	return !s.layout.apart(a.manifest.Unit(), b.manifest.Unit())
}

// neighbours returns those of some sets that are for the same Argo CD as one.
func (s *side) neighbours(of *evaluation, among []*evaluation) []*evaluation {
	return slices.DeleteFunc(slices.Clone(among), func(other *evaluation) bool { return !s.together(of, other) })
}

func (e *evaluation) where() string {
	return cmp.Or(e.manifest.BuiltBy, locate(e.manifest, "").Place())
}

// adviceOn ends the message about a clash with a set that may be for another Argo CD.
func (e *evaluation) adviceOn(other *evaluation) string {
	if path.Dir(e.manifest.Unit()) == path.Dir(other.manifest.Unit()) {
		return ""
	}
	return "; if the two folders are not for one Argo CD, check them separately"
}

func (e *evaluation) run(ctx context.Context) {
	a := e.argoCD
	a.repositories.read = nil
	a.repositories.mayBePlaceholders = e.fromDefaults
	e.desired = a.pipeline.Render(ctx, e.set, time.Time{}, nil)
	e.workingTrees = a.repositories.read
	e.items = a.validate(ctx, e.desired)
	for app := range pipeline.Applications(e.desired.Items) {
		e.applications[app.Name] = app
	}
	e.checkTemplateAnnotations(a.pipeline.ProgressiveSyncs)
	e.addWarnings()
}

// review makes the checks that change no Application, and so are not needed at the base.
func (s *side) review(ctx context.Context) {
	for _, e := range s.evaluations {
		if e.malformed {
			continue
		}
		for i := range e.items {
			e.items[i].RefuseMissing(nil, e.items[i].Rendered) // A check does not read the specs of live Applications.
		}
		e.parseUnusedTemplates(e.argoCD.pipeline.Generator.Options.Render)
		e.checkIgnoreRules(ctx)
		e.checkDependencies(s.neighbours(e, s.evaluations))
		e.checkPatterns()
		e.checkEffects(s.options.AllowUnknownFields)
		e.checkHooks(ctx)
		e.checkApplications(ctx)
	}
	s.checkOwners(ctx)
}

// addWarnings takes those of the generators, and those that a rollout would give before its first step.
func (e *evaluation) addWarnings() {
	members := make([]rollout.Member, len(e.items))
	for i := range e.items {
		item := &e.items[i]
		members[i] = rollout.Member{Name: cmp.Or(item.Name, item.Origin), Rendered: item.Rendered, Failed: !applicable(item)}
	}
	decision := e.desired.Strategy.Decide(rollout.Input{Members: members, CanUpdate: true})
	for i, member := range decision.Members {
		if member.Rollout != nil {
			e.items[i].Rollout = &appsetstatus.Rollout{Wave: member.Rollout.Wave}
		}
		warn(&e.items[i], member.Warnings...)
	}
	e.addSetWarnings()
}

// checkIgnoreRules warns now of a rule that the controller would only trip over at the first update.
func (e *evaluation) checkIgnoreRules(ctx context.Context) {
	if len(e.desired.Spec.IgnoreApplicationDifferences) == 0 {
		return
	}
	compare := e.diffWith(ctx, e.applications)
	for i := range e.items {
		if item := &e.items[i]; applicable(item) {
			if _, err := compare(item.Prepared, item.Prepared); err != nil {
				e.reportAt(SeverityWarning, fieldpath.Of(err).SetField, "spec."+err.Error()+"; every update will fail")
				return
			}
		}
	}
}

func (e *evaluation) diffWith(ctx context.Context, live map[string]*argo.Application) diff.Func {
	return new(diff.Cache).FuncFor(ctx, diff.Input{
		Set: e.set, Spec: e.desired.Spec, Live: live, Workers: e.argoCD.pipeline.Workers,
		Desired: pipeline.Applications(e.desired.Items), Lifetime: ctx,
	})
}

// applicable reports whether the controller would write the item, as far as is known.
func applicable(item *pipeline.Item) bool {
	return item.Prepared != nil && !item.State(appsetstatus.ResourcesApplied).IsFalse()
}

func warn(item *pipeline.Item, warnings ...string) {
	item.Warnings = append(slices.Clip(item.Warnings), warnings...)
}

// result makes the entries as the controller does, and finds their places in the files.
func (e *evaluation) result() (Set, error) {
	outcomes := make([]appsetstatus.Outcome, len(e.items))
	manifests := make(map[string]json.RawMessage, len(e.items))
	for i := range e.items {
		item := &e.items[i]
		outcomes[i] = item.Outcome
		if item.Valid() {
			outcomes[i].Record(appsetstatus.ResourcesApplied, appsetstatus.Passed(ReasonValid, ""))
			outcomes[i].Record(appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonNotChecked, ""))
		}
		if applicable(item) {
			var err error
			if manifests[item.Name], err = json.Marshal(item.Prepared); err != nil {
				return Set{}, fmt.Errorf("encoding the Application %s: %w", item.Name, err)
			}
		}
	}
	entries := appsetstatus.Compute(appsetstatus.Input{Outcomes: outcomes}).Applications
	set := Set{
		Namespace: e.set.Namespace, Name: e.set.Name, Location: locate(e.manifest, ""), BuiltBy: e.manifest.BuiltBy,
		Sources: e.desired.Sources, Applications: make([]Application, len(entries)),
	}
	origins := originLocator{evaluation: e, itemLines: map[string][]int{}}
	for i, entry := range entries {
		set.Applications[i] = Application{Entry: entry, Location: origins.locate(entry.Origin), Manifest: manifests[entry.Name]}
	}
	set.Findings = sortFindings(slices.Concat(e.findings, e.applicationFindings(set.Applications)))
	return set, nil
}

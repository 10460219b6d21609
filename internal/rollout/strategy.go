package rollout

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/sync/syncwaves"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// Strategy puts the Applications of a set in ordered groups. The zero value orders nothing.
type Strategy struct {
	waves    bool
	steps    []step
	reverse  bool
	releases bool
	// invalid says that what the set asks for cannot be read.
	invalid bool
	// ignoresSource has the ignore rules that may reach into a source.
	ignoresSource []argo.IgnoreDifference
	// stepless says that the set has a rollingSync without steps, which Argo CD reports as rolled out.
	stepless bool
	// stepsError says why the steps could not be read.
	stepsError string
	warnings   []string
}

// NewStrategy reads a set's annotation and spec.strategy. Its error has the reason InvalidSettings.
func NewStrategy(set *argo.ApplicationSet, spec *argo.SetSpec, progressiveSyncs bool) (Strategy, error) {
	s, err := newOrder(set, spec, progressiveSyncs)
	s.invalid = err != nil
	s.releases = s.waves || err == nil && set.Annotations[appsetstatus.AnnotationDependsOn] != ""
	s.ignoresSource = slices.DeleteFunc(slices.Clone(spec.IgnoreApplicationDifferences), sparesSources)
	return s, err
}

// WithReleases returns the strategy of a set whose template asks for releases.
func (s Strategy) WithReleases() Strategy {
	s.releases = true
	return s
}

// SameStrategy reports whether the annotations of two versions of a set give it the same strategy.
func SameStrategy(a, b *argo.ApplicationSet) bool {
	depends := func(set *argo.ApplicationSet) bool { return set.Annotations[appsetstatus.AnnotationDependsOn] != "" }
	return a.Annotations[appsetstatus.AnnotationSyncWaves] == b.Annotations[appsetstatus.AnnotationSyncWaves] && depends(a) == depends(b)
}

func newOrder(set *argo.ApplicationSet, spec *argo.SetSpec, progressiveSyncs bool) (Strategy, error) {
	optIn := set.Annotations[appsetstatus.AnnotationSyncWaves]
	rolling := spec.Strategy.Type == "RollingSync"
	switch {
	case optIn != "" && optIn != "true" && optIn != "false":
		return Strategy{}, invalidSettings(`%s: %q is neither "true" nor "false"`, appsetstatus.AnnotationSyncWaves, optIn)
	case optIn == "true" && rolling:
		return Strategy{}, invalidSettings("%s and spec.strategy.type RollingSync both order the Applications: remove one",
			appsetstatus.AnnotationSyncWaves)
	case optIn == "true":
		return Strategy{waves: true, reverse: true}, nil
	case rolling:
		return newRollingSync(spec.Strategy, progressiveSyncs)
	case spec.Strategy.Type != "" && spec.Strategy.Type != "AllAtOnce":
		return unordered(fmt.Sprintf("spec.strategy.type %q is neither AllAtOnce nor RollingSync", spec.Strategy.Type)), nil
	}
	return Strategy{}, nil
}

func newRollingSync(strategy argo.Strategy, enabled bool) (Strategy, error) {
	if !enabled {
		return unordered("RollingSync needs the controller's flag --enable-progressive-syncs"), nil
	}
	if strategy.RollingSync == nil || len(strategy.RollingSync.Steps) == 0 {
		none := unordered("spec.strategy.rollingSync has no steps")
		none.stepless = strategy.RollingSync != nil
		return none, nil
	}
	steps := make([]step, len(strategy.RollingSync.Steps))
	for i, written := range strategy.RollingSync.Steps {
		var err error
		if steps[i], err = parseStep(written); err != nil {
			field := argo.ItemPath("spec.strategy.rollingSync.steps", i)
			err = invalidSettings("%s.%v", field, err)
			return Strategy{stepsError: err.Error()}, fieldpath.InSet(field).Wrap(err)
		}
	}
	return Strategy{steps: steps, reverse: strings.EqualFold(strategy.DeletionOrder, "Reverse")}, nil
}

func unordered(cause string) Strategy {
	return Strategy{warnings: []string{cause + ", so all Applications go out at once"}}
}

func invalidSettings(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidSettings, format, args...)
}

// sparesSources takes a jq path at its word.
func sparesSources(rule argo.IgnoreDifference) bool {
	return !slices.ContainsFunc(rule.JQPathExpressions, func(path string) bool { return strings.Contains(path, "source") }) &&
		!slices.ContainsFunc(rule.JSONPointers, func(pointer string) bool { return pointer == "/spec" || strings.HasPrefix(pointer, "/spec/source") })
}

// IgnoresSourceOf reports whether an ignore rule lets others change what an Application deploys.
func (s Strategy) IgnoresSourceOf(name string) bool {
	return slices.ContainsFunc(s.ignoresSource, func(rule argo.IgnoreDifference) bool { return rule.Name == "" || rule.Name == name })
}

// Active reports whether the rollout decides when a change goes out.
func (s Strategy) Active() bool { return s.releases || s.rolling() }

// Releases reports whether the set's Applications are pinned to releases.
func (s Strategy) Releases() bool { return s.releases }

// Invalid reports whether the set asks for an order that cannot be understood.
func (s Strategy) Invalid() bool { return s.invalid }

// SyncWaves reports whether the order comes from sync waves.
func (s Strategy) SyncWaves() bool { return s.waves }

// Ordered reports whether the set has groups: waves or RollingSync steps.
func (s Strategy) Ordered() bool { return s.waves || s.rolling() }

// ReverseDeletion reports whether deletions are ordered, for which the set needs a finalizer.
func (s Strategy) ReverseDeletion() bool { return s.reverse }

// Warnings says why a strategy that the set asks for has no effect.
func (s Strategy) Warnings() []string { return slices.Clone(s.warnings) }

func (s Strategy) rolling() bool { return len(s.steps) > 0 }

// groupName is how messages call a group.
func (s Strategy) groupName(number int) string {
	if !s.Ordered() {
		return "the set"
	}
	if s.waves {
		return "wave " + strconv.Itoa(number)
	}
	return "step " + strconv.Itoa(number)
}

// groupOf returns an Application's wave, or its first step; false if the wave is not a number or no step matches.
func (s Strategy) groupOf(app *argo.Application) (int, bool) {
	if s.waves {
		wave, err := waveOf(app)
		return wave, err == nil
	}
	number := slices.IndexFunc(s.steps, func(st step) bool { return st.matches(app.Labels) }) + 1
	return number, number > 0
}

func waveOf(app *argo.Application) (int, error) {
	if len(app.Annotations) == 0 {
		return 0, nil
	}
	// gitops-engine takes a misspelt wave for 0, which would send production out first.
	if text, ok := app.Annotations[common.AnnotationSyncWave]; ok {
		if _, err := strconv.Atoi(text); err != nil {
			return 0, appsetstatus.Errorf(appsetstatus.ReasonInvalidWave,
				"metadata.annotations: %s is %q, which is not a whole number", common.AnnotationSyncWave, text)
		}
	}
	var object unstructured.Unstructured
	object.SetAnnotations(app.Annotations)
	return syncwaves.Wave(&object), nil
}

// UnusedWaves warns of wave annotations that differ although they order nothing.
func (s Strategy) UnusedWaves(rendered iter.Seq[*argo.Application]) []string {
	if s.SyncWaves() {
		return nil
	}
	first := ""
	for app := range rendered {
		wave := cmp.Or(app.Annotations[common.AnnotationSyncWave], "0")
		first = cmp.Or(first, wave)
		if wave == first {
			continue
		}
		remedy := fmt.Sprintf(`annotate the set with %s: "true"`, appsetstatus.AnnotationSyncWaves)
		if s.rolling() {
			remedy = "the RollingSync steps decide"
		}
		return []string{"the Applications differ in " + common.AnnotationSyncWave + ", which orders nothing here: " + remedy}
	}
	return nil
}

package rollout

import (
	"bytes"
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
	waves bool
	// flat stands with waves for a set that has no order of its own, but needs its syncs held: all are in one group.
	flat    bool
	steps   []step
	reverse bool
	// ignoresSyncPolicy says that an update may leave the live automated sync on.
	ignoresSyncPolicy bool
	// stepless says that the set has a rollingSync without steps, which Argo CD reports as rolled out.
	stepless bool
	// stepsError says why the steps could not be read.
	stepsError string
	warnings   []string
}

// NewStrategy reads a set's annotation and spec.strategy. Its error has the reason InvalidSettings.
func NewStrategy(set *argo.ApplicationSet, spec *argo.SetSpec, progressiveSyncs bool) (Strategy, error) {
	s, err := newOrder(set, spec, progressiveSyncs)
	if err == nil && !s.Active() && Gated(set) {
		s.waves, s.flat = true, true
	}
	s.ignoresSyncPolicy = slices.ContainsFunc(spec.IgnoreApplicationDifferences, mayIgnoreSyncPolicy)
	return s, err
}

// Gated reports whether a set needs its syncs held even if it has no order. For an approval the spec's text counts,
// and not what it renders to, so that a source that fails cannot turn automated sync back on.
func Gated(set *argo.ApplicationSet) bool {
	return set.Annotations[appsetstatus.AnnotationDependsOn] != "" || bytes.Contains(set.Spec, []byte(appsetstatus.AnnotationApproval))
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

// mayIgnoreSyncPolicy errs toward yes: a jq path can reach a field without naming it.
func mayIgnoreSyncPolicy(rule argo.IgnoreDifference) bool {
	return len(rule.JQPathExpressions) > 0 || slices.ContainsFunc(rule.JSONPointers, func(pointer string) bool {
		return strings.HasPrefix("/spec/syncPolicy/automated/enabled", pointer)
	})
}

// Active reports whether the rollout starts the set's syncs.
func (s Strategy) Active() bool { return s.waves || s.rolling() }

// Annotated reports whether the strategy comes from annotations, of which Argo CD's controller knows nothing.
func (s Strategy) Annotated() bool { return s.waves }

// SyncWaves reports whether the order comes from sync waves.
func (s Strategy) SyncWaves() bool { return s.waves && !s.flat }

// Ordered reports whether the set has groups: waves or RollingSync steps.
func (s Strategy) Ordered() bool { return s.Active() && !s.flat }

// ReverseDeletion reports whether deletions are ordered, for which the set needs a finalizer.
func (s Strategy) ReverseDeletion() bool { return s.reverse }

// Warnings says why a strategy that the set asks for has no effect.
func (s Strategy) Warnings() []string { return slices.Clone(s.warnings) }

func (s Strategy) rolling() bool { return len(s.steps) > 0 }

// groupName is how messages call a group.
func (s Strategy) groupName(number int) string {
	if s.flat {
		return "this Application"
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

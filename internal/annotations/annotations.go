// Package annotations reads what a set's appsetstatus.io annotations ask for.
package annotations

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Settings has the value of each annotation. One that cannot be understood has its most cautious value.
type Settings struct {
	ReadyWhen                readiness.When
	MinApplications          int
	Stamp                    string
	Guard                    plan.Guard
	Controls                 plan.Controls
	RollBackOnGateFailure    bool
	DependsOn                []depend.Dependency
	SetHook, ApplicationHook Hook
	Problems                 []Problem
}

// Hook names a script in a ConfigMap. The zero Hook is none.
type Hook struct{ ConfigMap, Key string }

// Problem is an annotation that cannot be understood.
type Problem struct {
	Key   string
	Cause error
}

func (p Problem) Error() string { return fmt.Sprintf("annotation %s: %v", p.Key, p.Cause) }

var readers = map[string]func(s *Settings, value string) error{
	appsetstatus.AnnotationReadyWhen: func(s *Settings, value string) (err error) {
		s.ReadyWhen, err = readiness.ParseWhen(value)
		return err
	},
	appsetstatus.AnnotationMinApplications: func(s *Settings, value string) (err error) {
		s.MinApplications, err = strconv.Atoi(value)
		return expect(err == nil && s.MinApplications >= 0, value, "a count")
	},
	appsetstatus.AnnotationMaxDeletions: func(s *Settings, value string) (err error) {
		s.Guard.Limit, err = plan.ParseLimit(value)
		return err
	},
	appsetstatus.AnnotationPrune: func(s *Settings, value string) error {
		s.Guard.Eager = value == "eager"
		return expect(s.Guard.Eager, value, "eager")
	},
	appsetstatus.AnnotationRevision: func(s *Settings, value string) error {
		s.Stamp = value
		return nil
	},
	appsetstatus.AnnotationHealth:            func(s *Settings, value string) error { return s.SetHook.read(value) },
	appsetstatus.AnnotationApplicationHealth: func(s *Settings, value string) error { return s.ApplicationHook.read(value) },
	appsetstatus.AnnotationLanes: func(s *Settings, value string) (err error) {
		s.Controls.Lanes, err = rollout.ParseLanes(value)
		return err
	},
	appsetstatus.AnnotationMaxUnavailable: func(s *Settings, value string) (err error) {
		s.Controls.Tolerance, err = rollout.ParseTolerance(value)
		return err
	},
	appsetstatus.AnnotationDependsOn: func(s *Settings, value string) (err error) {
		s.DependsOn, err = depend.Parse(value)
		return err
	},
	appsetstatus.AnnotationOnGateFailure: func(s *Settings, value string) error {
		s.RollBackOnGateFailure = value == "rollback"
		return expect(s.RollBackOnGateFailure, value, "rollback")
	},
	// Read takes this one last, since a pause stands before any other hold.
	appsetstatus.AnnotationPaused: func(*Settings, string) error { return nil },
	// The notifier reads this one, and a mistake in it must not stall the set.
	appsetstatus.AnnotationCommitStatus: func(*Settings, string) error { return nil },
	// The pipeline reads this one.
	appsetstatus.AnnotationMissingParameters: func(_ *Settings, value string) error { return expect(value == "keep", value, "keep") },
	// The pullRequest generator reads these two, and fails on a mistake.
	appsetstatus.AnnotationExpireAfter: func(*Settings, string) error { return nil },
	appsetstatus.AnnotationSkipDrafts:  func(*Settings, string) error { return nil },
	// The rollout strategy reads this one, together with spec.strategy.
	appsetstatus.AnnotationSyncWaves: func(*Settings, string) error { return nil },
}

var keys = slices.Sorted(maps.Keys(readers))

// ordering are the annotations without which nothing may go out.
var ordering = []string{appsetstatus.AnnotationLanes, appsetstatus.AnnotationMaxUnavailable, appsetstatus.AnnotationDependsOn}

// Read reads a set's annotations. An empty one counts as absent.
func Read(annotations map[string]string, maxDeletions plan.Limit) Settings {
	s := Settings{Guard: plan.Guard{Limit: maxDeletions}}
	for _, key := range keys {
		if value := annotations[key]; value != "" {
			if err := readers[key](&s, value); err != nil {
				s.Refuse(key, err)
			}
		}
	}
	s.Controls.PauseSet(appsetstatus.Reasoned(annotations[appsetstatus.AnnotationPaused]))
	return s
}

// Refuse adds a problem, and holds every write if the order depends on that annotation.
func (s *Settings) Refuse(key string, cause error) {
	problem := Problem{key, cause}
	s.Problems = append(s.Problems, problem)
	if slices.Contains(ordering, key) && s.Controls.Hold.Status == "" {
		s.Controls.Hold = appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, problem.Error())
	}
}

func (h *Hook) read(value string) error {
	h.ConfigMap, h.Key, _ = strings.Cut(value, "/")
	return expect(h.ConfigMap != "" && h.Key != "", value, "CONFIGMAP/KEY")
}

func expect(ok bool, value, wanted string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%q is not %s", value, wanted)
}

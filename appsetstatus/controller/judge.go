package controller

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/hook"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/redact"
)

// hookRetry is when a hook that failed runs again: it may have run out of time only because the node was busy.
const hookRetry = 30 * time.Second

// judge decides whether each Application is ready, by the built-in rule and the set's Lua hook.
type judge struct {
	cache *verdictCache
	now   time.Time
	// err is the first failure of the hook. It stands for the remaining Applications, as a hook that loops would take a
	// second on each.
	err error
}

// verdictCache spares a pass the Applications that have not changed.
type verdictCache struct {
	rule                     readiness.Rule
	applicationHook, setHook loadedHook
	verdicts                 map[string]verdict
}

type verdict struct {
	app     *argo.Application
	state   appsetstatus.State
	err     error
	retryAt time.Time
}

// loadedHook is a hook with what it was compiled from. The zero one stands for none.
type loadedHook struct {
	name, source string
	hook         *hook.Hook
	err          error
}

func (p *pass) newJudge(ctx context.Context) *judge {
	cache := &p.state.verdicts
	rule := readiness.Rule{When: p.settings.ReadyWhen}
	if p.revision != nil {
		rule.ComparedAfter = p.revision.Since.Time
	}
	applicationHook := p.loadHook(ctx, appsetstatus.AnnotationApplicationHealth, p.settings.ApplicationHook, cache.applicationHook)
	// Starting over now and then drops the verdicts on Applications that are gone.
	if rule != cache.rule || applicationHook.hook != cache.applicationHook.hook || len(cache.verdicts) > 2*len(p.state.status.Applications) || cache.verdicts == nil {
		cache.verdicts = map[string]verdict{}
	}
	cache.rule, cache.applicationHook = rule, applicationHook
	cache.setHook = p.loadHook(ctx, appsetstatus.AnnotationHealth, p.settings.SetHook, cache.setHook)
	return &judge{cache: cache, now: p.now, err: applicationHook.err}
}

// loadHook reads the hook that an annotation names. Hooks come only from Argo CD's namespace, where tenants cannot write.
func (p *pass) loadHook(ctx context.Context, annotation string, wanted annotations.Hook, last loadedHook) loadedHook {
	if wanted == (annotations.Hook{}) {
		return loadedHook{}
	}
	fail := func(format string, args ...any) loadedHook {
		return loadedHook{err: appsetstatus.Errorf(appsetstatus.ReasonHookFailed, "annotation %s: "+format, append([]any{annotation}, args...)...)}
	}
	configMap, err := p.installation.ConfigMap(ctx, p.config.Namespace, wanted.ConfigMap)
	if apierrors.IsNotFound(err) {
		return fail("no ConfigMap %q in namespace %s", wanted.ConfigMap, p.config.Namespace)
	} else if err != nil {
		return fail("%v", err)
	}
	source, found := configMap.Data[wanted.Key]
	if !found {
		return fail("ConfigMap %q has no key %q", wanted.ConfigMap, wanted.Key)
	}
	if name := p.set.Annotations[annotation]; name != last.name || source != last.source {
		last = loadedHook{name: name, source: source}
		last.hook, last.err = hook.Compile(name, source)
	}
	return last
}

// application returns the Ready state of a step that has a live Application.
func (j *judge) application(ctx context.Context, step *apply.Step) appsetstatus.State {
	if j.err == nil {
		known := j.cache.verdicts[step.Name]
		if known.app != step.Live || known.err != nil && !j.now.Before(known.retryAt) {
			known = j.evaluate(ctx, step)
			known.retryAt = j.now.Add(hookRetry)
			if ctx.Err() == nil {
				j.cache.verdicts[step.Name] = known
			}
		}
		if j.err = known.err; j.err == nil {
			return known.state
		}
	}
	return appsetstatus.FailedWith(j.err, appsetstatus.ReasonHookFailed)
}

func (j *judge) evaluate(ctx context.Context, step *apply.Step) verdict {
	result := verdict{app: step.Live, state: j.cache.rule.Judge(step.Live)}
	if script := j.cache.applicationHook.hook; script != nil {
		outcome := appsetstatus.Outcome{Name: step.Name, Origin: step.Origin}
		outcome.Record(appsetstatus.Ready, result.state)
		entry := appsetstatus.Entry{Name: step.Name, Origin: step.Origin}
		for _, stage := range appsetstatus.Stages() {
			state := outcome.State(stage)
			entry.Conditions = append(entry.Conditions, appsetstatus.Condition{Type: string(stage), Status: state.Status, Reason: state.Reason, Message: state.Message})
		}
		result.state, result.err = script.Application(ctx, step.Live, entry)
	}
	result.state.Message = redact.Text(result.state.Message)
	if result.err != nil {
		result.err = errors.New(redact.Text(result.err.Error()))
	}
	return result
}

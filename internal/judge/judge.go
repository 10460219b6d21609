// Package judge decides whether a set and its Applications are ready, by the built-in rules and the set's Lua hooks.
package judge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"
	"unique"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/luahook"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// HookRetry is when a hook that failed runs again: it may have run out of time only because the node was busy.
const HookRetry = 30 * time.Second

// Judge serves one set, and remembers its verdicts on the Applications that have not changed.
type Judge struct {
	installation argo.Installation
	tenant       bool
	// logged is the last detail of a hook's fault that went to the log.
	logged string

	rule                     readiness.Rule
	problems                 []annotations.Problem
	applicationHook, setHook loadedHook
	verdicts                 map[string]verdict
	now                      time.Time
	// err is the first failure of the hook since Prepare. It stands for the remaining Applications, as a hook that
	// loops would take a second on each.
	err error
}

type verdict struct {
	app    *argo.Application
	origin string
	// state is shared, since few differ. It is zero after a failure.
	state   unique.Handle[appsetstatus.State]
	failure *failure
}

type failure struct {
	err     error
	retryAt time.Time
}

// loadedHook is a hook with what it was compiled from. The zero one stands for none.
type loadedHook struct {
	name   annotations.Hook
	source string
	hook   *luahook.Hook
	err    error
}

// New returns a judge that reads hooks only from Argo CD's namespace, where tenants cannot write.
func New(installation argo.Installation, setNamespace string) *Judge {
	return &Judge{installation: installation, tenant: setNamespace != installation.Namespace, verdicts: map[string]verdict{}}
}

// Prepare takes up the set's settings and hooks as they are now. The revision is nil for a set without a stamp.
func (j *Judge) Prepare(ctx context.Context, settings annotations.Settings, revision *appsetstatus.Revision, now time.Time) {
	rule := ruleOf(settings, revision)
	applicationHook := j.load(ctx, appsetstatus.AnnotationApplicationHealth, settings.ApplicationHook, j.applicationHook)
	if rule != j.rule || applicationHook.hook != j.applicationHook.hook {
		clear(j.verdicts)
	}
	j.rule = rule
	j.problems = settings.Problems
	j.applicationHook = applicationHook
	j.setHook = j.load(ctx, appsetstatus.AnnotationHealth, settings.SetHook, j.setHook)
	j.now = now
	j.err = applicationHook.err
}

func ruleOf(settings annotations.Settings, revision *appsetstatus.Revision) readiness.Rule {
	rule := readiness.Rule{When: settings.ReadyWhen}
	if revision != nil {
		rule.ComparedAfter = revision.Since.Time
	}
	return rule
}

func (j *Judge) load(ctx context.Context, annotation string, name annotations.Hook, last loadedHook) loadedHook {
	if name == (annotations.Hook{}) {
		return loadedHook{}
	}
	fail := func(format string, args ...any) loadedHook {
		return loadedHook{err: appsetstatus.Errorf(appsetstatus.ReasonHookFailed, "annotation %s: "+format, append([]any{annotation}, args...)...)}
	}
	configMap, err := j.installation.ConfigMap(ctx, j.installation.Namespace, name.ConfigMap)
	if apierrors.IsNotFound(err) {
		return fail("no ConfigMap %q in namespace %s", name.ConfigMap, j.installation.Namespace)
	} else if err != nil {
		return fail("%v", err)
	}
	source, found := configMap.Data[name.Key]
	if !found {
		return fail("ConfigMap %q has no key %q", name.ConfigMap, name.Key)
	}
	if name != last.name || source != last.source {
		last = loadedHook{name: name, source: source}
		if last.hook, last.err = luahook.Compile(name.ConfigMap+"/"+name.Key, source); last.err == nil {
			last.hook.ForTenant = j.tenant
		}
		j.logFault(ctx, last.err)
	}
	return last
}

// logFault says once what the status does not.
func (j *Judge) logFault(ctx context.Context, err error) {
	if fault, ok := errors.AsType[*luahook.Fault](err); ok && fault.Detail != j.logged {
		j.logged = fault.Detail
		log.FromContext(ctx).Info("A hook failed", "cause", redact.Text(fault.Detail))
	}
}

// Retain forgets the Applications that are not live.
func (j *Judge) Retain(live map[string]*argo.Application) {
	maps.DeleteFunc(j.verdicts, func(name string, _ verdict) bool { return live[name] == nil })
}

// Failed reports whether the Applications' hook has failed since Prepare.
func (j *Judge) Failed() bool { return j.err != nil }

// HasSetHook reports whether a script sees everything about the set, so that any change may move its verdict.
func (j *Judge) HasSetHook() bool { return j.setHook.hook != nil }

// Application returns the state of an Application's Ready condition.
func (j *Judge) Application(ctx context.Context, app *argo.Application, origin string) appsetstatus.State {
	if j.err == nil {
		known := j.verdicts[app.Name]
		retry := known.failure != nil && !j.now.Before(known.failure.retryAt)
		if known.app != app || known.origin != origin || retry {
			if known = j.evaluate(ctx, app, origin); ctx.Err() == nil {
				j.verdicts[app.Name] = known
			}
		}
		if known.failure == nil {
			return known.state.Value()
		}
		j.err = known.failure.err
	}
	return appsetstatus.FailedWith(j.err, appsetstatus.ReasonHookFailed)
}

// Again judges a later version of an Application, if an earlier one was, and reports whether the verdict changed.
func (j *Judge) Again(ctx context.Context, app *argo.Application) (state appsetstatus.State, changed bool) {
	before, judged := j.verdicts[app.Name]
	if !judged {
		return state, false
	}
	state = j.Application(ctx, app, before.origin)
	return state, before.failure != nil || state != before.state.Value()
}

func (j *Judge) evaluate(ctx context.Context, app *argo.Application, origin string) verdict {
	state := j.rule.Judge(app)
	if script := j.applicationHook.hook; script != nil {
		var err error
		if state, err = script.Application(ctx, app, luahook.EntryOf(app.Name, origin, state)); err != nil {
			j.logFault(ctx, err)
			return verdict{app: app, origin: origin, failure: &failure{errors.New(redact.Text(err.Error())), j.now.Add(HookRetry)}}
		}
	}
	state.Message = redact.Text(state.Message)
	return verdict{app: app, origin: origin, state: unique.Make(state)}
}

// Set lets the set's annotations overrule the built-in verdict. A set whose wishes are unclear is never ready.
func (j *Judge) Set(
	ctx context.Context, set *argo.ApplicationSet, status appsetstatus.Status, owned map[string]*argo.Application, builtIn appsetstatus.Verdict,
) appsetstatus.Verdict {
	stall := func(err error, reason appsetstatus.Reason) appsetstatus.Verdict {
		return appsetstatus.Verdict{Ready: pipeline.StateOf(err, reason), Stalled: true}
	}
	switch err := cmp.Or(j.err, j.setHook.err); {
	case len(j.problems) > 0:
		return stall(j.problems[0], appsetstatus.ReasonInvalidSettings)
	case err != nil:
		return stall(err, appsetstatus.ReasonHookFailed)
	case j.HasSetHook():
		state, err := j.setHook.hook.Set(ctx, set, status, owned)
		if err != nil {
			j.logFault(ctx, err)
			return stall(err, appsetstatus.ReasonHookFailed)
		}
		state.Message = redact.Text(state.Message)
		return appsetstatus.Verdict{Ready: state, Stalled: state.IsFalse()}
	case j.rule.When == readiness.Ignore:
		return argoVerdict(argo.HealthOf(status.Conditions))
	default:
		return builtIn
	}
}

// Overrules reports whether a set may be ready although its Applications are not.
func (j *Judge) Overrules() bool { return j.HasSetHook() || j.rule.When == readiness.Ignore }

func argoVerdict(health *argo.Health) appsetstatus.Verdict {
	switch health.Status {
	case "Healthy":
		return appsetstatus.Verdict{Ready: appsetstatus.Passed(appsetstatus.ReasonReady, health.Message)}
	case "Degraded":
		return appsetstatus.Verdict{Ready: appsetstatus.Failed(appsetstatus.ReasonDegraded, health.Message), Stalled: true}
	default:
		return appsetstatus.Verdict{Ready: appsetstatus.Waiting(appsetstatus.ReasonProgressing, health.Message)}
	}
}

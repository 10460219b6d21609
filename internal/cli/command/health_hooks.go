package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/hooks"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
)

// hookRun is health eval for the controller's hooks.
type hookRun struct {
	env *Environment
	EvalOptions
	// live is nil unless an argument names a live object.
	live dynamic.Interface
}

func (h *hookRun) run(ctx context.Context, args []string) error {
	objects, err := h.env.readObjects(ctx, h.Files, args)
	if err != nil {
		return err
	}
	in, err := h.input(ctx, objects, slices.ContainsFunc(args, namesLiveObject))
	if err != nil {
		return err
	}
	out, err := hooks.Evaluate(ctx, in)
	if _, ofScript := errors.AsType[*appsetstatus.Error](err); ofScript {
		return Failed(err)
	} else if err != nil {
		return err
	}
	var results []evaluation
	add := func(kind string, verdict hooks.Verdict) {
		status := engine.HealthStatus{Status: engine.HealthStatusCode(verdict.Status), Message: verdict.Message}
		results = append(results, evaluation{kind, verdict.Namespace, verdict.Name, status})
	}
	for _, verdict := range out.Applications {
		add("Application", verdict)
	}
	if in.Set != nil || in.SetHook.Name != "" {
		add("ApplicationSet", out.Set)
	}
	return printEvaluations(h.env.Out, results, h.Format)
}

func (h *hookRun) input(ctx context.Context, objects []*unstructured.Unstructured, isLive bool) (hooks.Input, error) {
	in, err := h.HookFiles.Load(".")
	if err != nil {
		return in, err
	}
	if in, err = healthtest.WithObjects(in, objects); err != nil {
		return in, err
	}
	set := &unstructured.Unstructured{}
	if in.Set != nil {
		set = objects[slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetKind() == "ApplicationSet" })]
	}
	if isLive && in.Set != nil {
		if err := h.addLiveState(ctx, &in, set); err != nil {
			return in, err
		}
	}
	// A hook that the set names runs beside the other one, as it would in the controller.
	err = errors.Join(
		h.addNamedHook(ctx, &in.SetHook, set, appsetstatus.AnnotationHealth, objects),
		h.addNamedHook(ctx, &in.ApplicationHook, set, appsetstatus.AnnotationApplicationHealth, objects))
	if err == nil && in.SetHook.Name+in.ApplicationHook.Name == "" {
		err = errors.New("no set among the objects names a hook; try one with --set-hook or --application-hook")
	}
	return in, err
}

// addLiveState adds the entries that are in reports, and the set's Applications.
func (h *hookRun) addLiveState(ctx context.Context, in *hooks.Input, set *unstructured.Unstructured) error {
	_, whole, err := h.env.getSet(ctx, []string{set.GetNamespace() + "/" + set.GetName()}, true)
	if err != nil {
		return err
	}
	if in.Set, err = json.Marshal(whole); err != nil {
		return err
	}
	config, _, err := h.env.Cluster()
	if err != nil {
		return err
	}
	if h.live, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	apps, err := h.live.Resource(argo.ApplicationResource).Namespace(set.GetNamespace()).List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the Applications: %w", err)
	}
	for _, app := range apps.Items {
		if metav1.IsControlledBy(&app, set) {
			encoded, _ := app.MarshalJSON() // It was decoded from JSON.
			in.Applications = append(in.Applications, encoded)
		}
	}
	return nil
}

// addNamedHook leaves a hook from a file as it is. A ConfigMap among the objects wins over the live one.
func (h *hookRun) addNamedHook(ctx context.Context, into *hooks.Script, set *unstructured.Unstructured, annotation string, objects []*unstructured.Unstructured) (err error) {
	reference := set.GetAnnotations()[annotation]
	if into.Name != "" || reference == "" {
		return nil
	}
	name, key, _ := strings.Cut(reference, "/")
	var configMap *unstructured.Unstructured
	switch i := slices.IndexFunc(objects, func(object *unstructured.Unstructured) bool {
		return object.GetKind() == "ConfigMap" && object.GetName() == name
	}); {
	case i >= 0:
		configMap = objects[i]
	case h.live == nil:
		return fmt.Errorf("annotation %s: the ConfigMap %q is not among the objects", annotation, name)
	default:
		if configMap, err = h.live.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(cmp.Or(h.HookNamespace, set.GetNamespace())).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return fmt.Errorf("annotation %s: %w", annotation, err)
		}
	}
	source, found, _ := unstructured.NestedString(configMap.Object, "data", key)
	if !found {
		return fmt.Errorf("annotation %s: the ConfigMap %q has no key %q", annotation, name, key)
	}
	*into = hooks.Script{Name: reference, Source: source}
	return nil
}

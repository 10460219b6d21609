package check

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/lua"
)

// checkHooks compiles the Lua hooks that a set names.
func (e *evaluation) checkHooks(ctx context.Context) {
	settings := annotations.Read(e.set.Annotations, plan.Limit{})
	e.checkHook(ctx, appsetstatus.AnnotationHealth, settings.SetHook)
	e.checkHook(ctx, appsetstatus.AnnotationApplicationHealth, settings.ApplicationHook)
}

func (e *evaluation) checkHook(ctx context.Context, annotation string, hook annotations.Hook) {
	if hook.ConfigMap == "" || hook.Key == "" {
		return
	}
	key := client.ObjectKey{Namespace: e.argoCD.home, Name: hook.ConfigMap}
	var configMap corev1.ConfigMap
	err := e.argoCD.inventory.Get(ctx, key, &configMap)
	source, hasKey := configMap.Data[hook.Key]
	switch field := annotationPath(annotation); {
	case apierrors.IsNotFound(err):
		e.refuseAnnotation(annotation, appsetstatus.ReasonHookFailed, fmt.Errorf("no ConfigMap %q in namespace %s", key.Name, key.Namespace))
	case err != nil:
		e.reportAt(SeverityNotChecked, field, fmt.Sprintf("%s: %v", field, err))
	case !hasKey:
		e.refuseAnnotation(annotation, appsetstatus.ReasonHookFailed, fmt.Errorf("the ConfigMap %q has no key %q", key.Name, hook.Key))
	default:
		_, err := lua.Compile(hook.ConfigMap+"/"+hook.Key, source, lua.Sandbox)
		if fault, ok := errors.AsType[*lua.Error](err); ok {
			e.failAt(appsetstatus.ReasonHookFailed, field, "hook "+fault.Error())
			moveToScript(&e.findings[len(e.findings)-1], e.argoCD.inventory.find(key, &configMap), hook.Key)
		}
	}
}

// moveToScript points a finding at a key of a ConfigMap, if that is among the inputs.
func moveToScript(finding *Finding, configMap *objectInput, key string) {
	if configMap != nil {
		finding.Field = finding.Location
		finding.Location = locate(configMap.manifest, argo.FieldPath("data", key))
	}
}

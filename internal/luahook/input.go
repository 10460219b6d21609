package luahook

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

// object is a Lua table that is built only if the script looks inside, so that a hook pays for what it reads.
type object = func() map[string]any

func applicationInput(app *argo.Application) object {
	if app == nil {
		app = &argo.Application{}
	}
	return func() map[string]any {
		status := &app.Status
		return map[string]any{
			"apiVersion": argo.GroupVersion.String(),
			"kind":       "Application",
			"metadata":   metadataInput(&app.ObjectMeta),
			"spec":       viaJSON(app.Spec),
			"operation":  app.Operation,
			"status": func() map[string]any {
				return map[string]any{
					"health":         viaJSON(&status.Health),
					"sync":           syncInput(&status.Sync),
					"conditions":     listOf(status.Conditions, viaJSON),
					"reconciledAt":   timeInput(status.ReconciledAt),
					"operationState": ifPresent(status.OperationState),
					"sourceHydrator": status.SourceHydrator,
				}
			},
		}
	}
}

func syncInput(sync *argo.SyncStatus) object {
	return func() map[string]any {
		return map[string]any{
			"status": sync.Status, "revision": sync.Revision, "revisions": sync.Revisions, "comparedTo": viaJSON(sync.ComparedTo),
		}
	}
}

func setInput(set *argo.ApplicationSet, status *appsetstatus.Status, apps map[string]*argo.Application) object {
	return func() map[string]any {
		return map[string]any{
			"apiVersion": argo.GroupVersion.String(),
			"kind":       "ApplicationSet",
			"metadata":   metadataInput(&set.ObjectMeta),
			"spec":       viaJSON(set.Spec),
			"status": func() map[string]any {
				return map[string]any{
					"observedGeneration": status.ObservedGeneration,
					"summary":            viaJSON(&status.Summary),
					"failures":           listOf(status.Failures, viaJSON),
					"conditions":         listOf(status.Conditions, conditionInput),
					"warnings":           status.Warnings,
					"waves":              listOf(status.Waves, viaJSON),
					"heldDeletions":      ifPresent(status.HeldDeletions),
					"applications": listOf(status.Applications, func(entry *appsetstatus.Entry) object {
						return entryInput(entry, apps[entry.Name])
					}),
				}
			},
		}
	}
}

// entryInput is the entry, with its verdict and a little of the live Application, which may be nil, beside it.
func entryInput(entry *appsetstatus.Entry, app *argo.Application) object {
	return func() map[string]any {
		cause := entry.Cause()
		fields := map[string]any{
			"name":       entry.Name,
			"origin":     entry.Origin,
			"conditions": listOf(entry.Conditions, conditionInput),
			"warnings":   entry.Warnings,
			"ready":      cause.Status == metav1.ConditionTrue,
			"failed":     cause.Status == metav1.ConditionFalse,
			"retained":   entry.Retained(),
			"reason":     string(cause.Reason),
			"message":    cause.Message,
			"exists":     app != nil,
			"labels":     map[string]string(nil),
		}
		if app != nil {
			fields["labels"], fields["health"], fields["sync"] = app.Labels, app.Status.Health.Status, app.Status.Sync.Status
		}
		return fields
	}
}

// ownEntryInput adds what only an Application's hook gets.
func ownEntryInput(entry *appsetstatus.Entry, app *argo.Application) object {
	return func() map[string]any {
		fields := entryInput(entry, app)()
		fields["current"] = app != nil && readiness.FactsOf(app).Current
		verdict := resultOf(entry.Cause().State())
		fields["verdict"] = map[string]string{"status": verdict.Status, "message": verdict.Message}
		return fields
	}
}

func metadataInput(meta *metav1.ObjectMeta) object {
	return func() map[string]any {
		return map[string]any{
			"name":              meta.Name,
			"namespace":         meta.Namespace,
			"generation":        meta.Generation,
			"labels":            meta.Labels,
			"annotations":       meta.Annotations,
			"deletionTimestamp": timeInput(meta.DeletionTimestamp),
		}
	}
}

func conditionInput(condition *appsetstatus.Condition) object {
	return func() map[string]any {
		return map[string]any{
			"type": condition.Type, "status": string(condition.Status), "reason": string(condition.Reason), "message": condition.Message,
		}
	}
}

func timeInput(time *metav1.Time) any {
	if time == nil {
		return nil
	}
	return time.ToUnstructured()
}

func listOf[T any](items []T, convert func(*T) object) []any {
	list := make([]any, len(items))
	for i := range items {
		list[i] = convert(&items[i])
	}
	return list
}

func ifPresent[T any](value *T) any {
	if value == nil {
		return nil
	}
	return viaJSON(value)
}

// viaJSON is for what is small or seldom read. A value that is no JSON object gives an empty table.
func viaJSON[T any](value T) object {
	return func() (fields map[string]any) {
		if encoded, err := json.Marshal(value); err == nil {
			_ = json.Unmarshal(encoded, &fields)
		}
		return fields
	}
}

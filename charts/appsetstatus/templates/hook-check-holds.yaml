{{- define "appsetstatus.checkHolds.setRules" }}
- apiGroups: [argoproj.io]
  resources: [applicationsets, applications]
  verbs: [get, list]
- apiGroups: [appsetstatus.io]
  resources: [applicationsetreports]
  verbs: [list]
{{- end }}

{{- define "appsetstatus.checkHolds.rules" }}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
{{- include "appsetstatus.checkHolds.setRules" . }}
{{- end }}

{{- /* These run before the prepare hook, which drops the status that they read. */}}
{{- if .Values.hooks.enabled }}
{{- $hook := dict "root" . "verb" "check-holds" "weight" -2
  "rules" (include "appsetstatus.checkHolds.rules" .)
  "clusterRules" (ternary (include "appsetstatus.checkHolds.setRules" .) "" .Values.rbac.clusterWide) }}
{{- /* In both modes, since Helm uninstalls the latest revision, which may be a change to observe mode that was refused. */}}
{{- include "appsetstatus.hook" (merge (dict "name" "check-uninstall" "events" "pre-delete") $hook) }}
{{- if eq .Values.mode "observe" }}
---
{{- /* A rollback has the values of an old revision, so forceHandBack does not count for it. */}}
{{- $events := .Values.forceHandBack | default false | ternary "pre-rollback" "pre-upgrade,pre-rollback" }}
{{- include "appsetstatus.hook" (merge (dict "events" $events) $hook) }}
{{- end }}
{{- end }}

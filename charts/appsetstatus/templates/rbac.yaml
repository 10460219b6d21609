{{- /* In every namespace that may have sets. */}}
{{- define "appsetstatus.setRules" }}
{{- $manage := eq .Values.mode "manage" }}
- apiGroups: [argoproj.io]
  resources: [applicationsets]
  verbs: [get, list, watch{{ if $manage }}, patch{{ end }}]
- apiGroups: [argoproj.io]
  resources: [applicationsets/status]
  verbs: [patch]
- apiGroups: [argoproj.io]
  resources: [applications]
  verbs: [get, list, watch{{ if $manage }}, create, patch, delete{{ else if .Values.rbac.observeDryRuns }}, create, patch{{ end }}]
{{- if or $manage .Values.rbac.observeDryRuns }}
# Some clusters demand this of whoever makes a set an Application's owner.
- apiGroups: [argoproj.io]
  resources: [applicationsets/finalizers]
  verbs: [update]
{{- end }}
- apiGroups: [appsetstatus.io]
  resources: [applicationsetreports]
  verbs: [list, watch, create, patch, delete]
{{- if $manage }}
- apiGroups: [appsetstatus.io]
  resources: [applicationsetreleases]
  verbs: [list, create, patch, delete]
- apiGroups: [appsetstatus.io]
  resources: [applicationsetrequests]
  verbs: [list, watch, create, delete, rollback]
- apiGroups: [appsetstatus.io]
  resources: [applicationsetrequests/status]
  verbs: [patch]
- apiGroups: [argoproj.io]
  resources: [analysistemplates]
  verbs: [get]
- apiGroups: [argoproj.io]
  resources: [analysisruns]
  verbs: [list, create, delete]
{{- end }}
- apiGroups: [""]
  resources: [events]
  verbs: [list, create, patch]
{{- end }}

{{- /* In Argo CD's namespace. */}}
{{- define "appsetstatus.homeRules" }}
{{- include "appsetstatus.setRules" . }}
- apiGroups: [argoproj.io]
  resources: [appprojects]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
{{- if eq .Values.mode "manage" }}
# To stand by while Argo CD's controller has replicas.
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
{{- end }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, update]
  resourceNames:
    {{- range include "appsetstatus.shards" . | fromJsonArray }}
    {{- if eq $.Values.mode "manage" }}
    - {{ if .selector }}{{ .name }}.manage.appsetstatus.io{{ else }}58ac56fa.applicationsets.argoproj.io{{ end }}
    {{- end }}
    {{- /* A manager that stands by is an observer. */}}
    - {{ if .selector }}{{ .name }}.{{ end }}observe.appsetstatus.io
    {{- end }}
{{- range .Values.rbac.decisionResources }}
- apiGroups: [{{ quote .apiGroup }}]
  resources: [{{ quote .resource }}]
  verbs: [list]
{{- end }}
{{- end }}

{{- define "appsetstatus.tenantRules" }}
{{- include "appsetstatus.setRules" . }}
{{- if .Values.rbac.tenantSecrets }}
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get]
{{- end }}
{{- end }}

{{- /* In every namespace that Argo CD may deploy to. */}}
{{- define "appsetstatus.syncHookRules" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get]
- apiGroups: [argoproj.io]
  resources: [workflows]
  verbs: [get]
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: appsetstatus
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "appsetstatus.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "appsetstatus.grant" (dict "root" . "name" "appsetstatus" "clusterWide" false "rules" (include "appsetstatus.homeRules" .)) }}
{{- $everywhere := "" }}
{{- if .Values.rbac.clusterWide }}
{{- $everywhere = include "appsetstatus.tenantRules" . }}
{{- end }}
{{- /* An upgrade with --reuse-values lacks the value. */}}
{{- if dig "syncHooks" true .Values.rbac }}
{{- $everywhere = print $everywhere (include "appsetstatus.syncHookRules" .) }}
{{- end }}
{{- with $everywhere }}
{{- include "appsetstatus.grant" (dict "root" $ "name" "appsetstatus" "clusterWide" true "rules" .) }}
{{- end }}

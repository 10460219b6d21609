{{/*
Names are fixed, not taken from the release: an Argo CD can have only one of these controllers, and so Helm refuses a
second. No name or label may resemble those of Argo CD's own controller, for which ours stands by.
*/}}

{{- define "appsetstatus.selector" -}}
app.kubernetes.io/name: appsetstatus
app.kubernetes.io/component: controller
{{- end }}

{{- define "appsetstatus.labels" -}}
app.kubernetes.io/name: appsetstatus
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{/* The shards as a JSON list. The main one takes what the others leave, so none overlap and no set is left out. */}}
{{- define "appsetstatus.shards" -}}
{{- $label := .Values.shards.label }}
{{- $main := dict "name" "main" "deployment" "appsetstatus" }}
{{- $shards := list $main }}
{{- with .Values.shards.names }}
{{- $_ := set $main "selector" (printf "%s notin (%s)" $label (join "," (sortAlpha .))) }}
{{- range . }}
{{- $shards = append $shards (dict "name" . "deployment" (print "appsetstatus-" .) "selector" (printf "%s=%s" $label .)) }}
{{- end }}
{{- end }}
{{- toJson $shards }}
{{- end }}

{{- define "appsetstatus.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* What the containers of the controller and of the hooks share. */}}
{{- define "appsetstatus.container" -}}
image: {{ include "appsetstatus.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}

{{/* What their Pods share. */}}
{{- define "appsetstatus.pod" -}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $field }}
{{ toYaml (dict $field .) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A list as YAML, in which each item that lacks a key has been given it. Takes items, key and value. */}}
{{- define "appsetstatus.withDefault" -}}
{{- $items := list }}
{{- range .items }}
{{- $items = append $items (ternary . (set (deepCopy .) $.key $.value) (hasKey . $.key)) }}
{{- end }}
{{- toYaml $items }}
{{- end }}

{{/* An upgrade with --reuse-values may lack these values. An observer answers no request, and its pause protects nothing. */}}
{{- define "appsetstatus.hasAdmissionPolicy" -}}
{{- $served := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- if and (dig "enabled" true (.Values.admissionPolicy | default dict)) $served (eq .Values.mode "manage") }}true{{ end }}
{{- end }}

{{- define "appsetstatus.argoCDServer" -}}
{{- if eq .Values.mode "manage" }}{{ dig "serviceAccount" "argocd-server" (.Values.argoCDUI | default dict) }}{{ end }}
{{- end }}

{{/* The flags that every shard has, and that the prepare hook checks. */}}
{{- define "appsetstatus.flags" -}}
- --mode={{ .Values.mode }}
- --enable-leader-election
{{- if and .Values.hooks.enabled .Values.healthScripts.enabled (has "ApplicationSet" .Values.healthScripts.kinds) }}
- --expect-health-script
{{- end }}
{{- /* Argo CD's own health check reads the conditions that this changes, so it goes with our script. */}}
{{- if and (eq .Values.mode "manage") .Values.healthScripts.enabled (has "ApplicationSet" .Values.healthScripts.kinds) }}
- --mirror-verdict
{{- end }}
{{- if include "appsetstatus.hasAdmissionPolicy" . }}
- --verified-requests
{{- end }}
{{- if (.Values.notifications).enabled }}
- --enable-notifications
{{- end }}
{{- with .Values.ownerLabel }}
- {{ print "--owner-label=" . | quote }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{/*
The controller's settings as a JSON list of variables. The kubelet reads them from argocd-cmd-params-cm, so they need no
lookup. A variable in extraEnv takes the place of its key.
*/}}
{{- define "appsetstatus.settings" -}}
{{- $variables := dict }}
{{- range $name, $key := .Files.Get "files/cmd-params.yaml" | fromYaml }}
{{- $reference := dict "name" "argocd-cmd-params-cm" "key" $key "optional" true }}
{{- $_ := set $variables $name (dict "name" $name "valueFrom" (dict "configMapKeyRef" $reference)) }}
{{- end }}
{{- range .Values.extraEnv }}
{{- $_ := unset $variables .name }}
{{- end }}
{{- $list := list }}
{{- range keys $variables | sortAlpha }}
{{- $list = append $list (get $variables .) }}
{{- end }}
{{- concat $list .Values.extraEnv | toJson }}
{{- end }}

{{/*
A role and its binding to a ServiceAccount of the same name. Takes root, name, rules, clusterWide, and annotations as
YAML text. A cluster may have several Argo CDs, so a ClusterRole has the namespace in its name.
*/}}
{{- define "appsetstatus.grant" -}}
{{- $namespace := .root.Release.Namespace }}
{{- $kind := ternary "ClusterRole" "Role" .clusterWide }}
{{- $name := ternary (printf "%s.%s" .name $namespace) .name .clusterWide }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ $name }}
  {{- if not $.clusterWide }}
  namespace: {{ quote $namespace }}
  {{- end }}
  labels: {{- include "appsetstatus.labels" $.root | nindent 4 }}
  {{- with $.annotations }}
  annotations: {{- nindent 4 . }}
  {{- end }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.name }}, namespace: {{ quote $namespace }}}
{{- else }}
rules: {{- trim $.rules | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

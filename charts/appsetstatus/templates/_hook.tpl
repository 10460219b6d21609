{{/*
A Job that runs `appsetstatus release VERB`, with an account and rights that last only as long as it does. Takes root,
verb, name, events, weight, args, env, envFrom, rules and clusterRules. Only Helm's annotations are used: Argo CD
understands them, and one of its own would make it ignore them all.
*/}}
{{- define "appsetstatus.hook" }}
{{- $name := print "appsetstatus-" (.name | default .verb) }}
{{- $values := .root.Values }}
{{- $weight := .weight | default 0 }}
{{- $annotations := dict "helm.sh/hook" .events "helm.sh/hook-weight" (toString (sub $weight 1)) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" | toYaml }}
{{- $grant := dict "root" .root "name" $name "annotations" $annotations }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .root.Release.Namespace }}
  labels: {{- include "appsetstatus.labels" .root | nindent 4 }}
  annotations: {{- nindent 4 $annotations }}
{{- include "appsetstatus.grant" (merge (dict "clusterWide" false "rules" .rules) $grant) }}
{{- if trim .clusterRules }}
{{- include "appsetstatus.grant" (merge (dict "clusterWide" true "rules" .clusterRules) $grant) }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote .root.Release.Namespace }}
  labels: {{- include "appsetstatus.labels" .root | nindent 4 }}
  annotations:
    helm.sh/hook: {{ .events }}
    helm.sh/hook-weight: {{ quote $weight }}
    # A failed Job stays, for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  activeDeadlineSeconds: 280
  backoffLimit: 3
  podFailurePolicy:
    rules:
      # A refusal, which trying again does not change.
      - action: FailJob
        onExitCodes: {operator: In, values: [1]}
  template:
    metadata:
      {{- $labels := dict "app.kubernetes.io/name" "appsetstatus" "app.kubernetes.io/component" "hook" }}
      labels: {{- merge $labels $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "appsetstatus.pod" .root | nindent 6 }}
      containers:
        - name: {{ .verb }}
          {{- include "appsetstatus.container" .root | nindent 10 }}
          args:
            - release
            - {{ .verb }}
            - --namespace={{ .root.Release.Namespace }}
            - --crds={{ $values.crds.enabled }}
            - --health-scripts={{ $values.healthScripts.enabled }}
            - --cluster-wide={{ $values.rbac.clusterWide }}
            {{- with .args }}
            {{- trim . | nindent 12 }}
            {{- end }}
          {{- with .env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          resources: {{- toYaml $values.hooks.resources | nindent 12 }}
{{- end }}

{{- define "appsetstatus.scriptRules" }}
{{- if .Values.healthScripts.enabled }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [argocd-cm]
  verbs: [get, patch]
{{- end }}
{{- end }}

{{/* Takes the verbs. */}}
{{- define "appsetstatus.crdRules" }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [applicationsets.argoproj.io, applications.argoproj.io, appprojects.argoproj.io, applicationsetreports.appsetstatus.io, applicationsetreleases.appsetstatus.io, applicationsetrequests.appsetstatus.io]
  verbs: {{ toJson . }}
{{- end }}

{{/* To find the releases for other Argo CDs, with which the CRDs are shared. */}}
{{- define "appsetstatus.neighbourRules" }}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
{{- end }}

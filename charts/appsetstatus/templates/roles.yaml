{{- /*
Roles for people and pipelines, which you bind. None may edit a set. The admission policy asks for a request's action as
a verb.
*/}}
{{- $approving := list "approve" "pass" "fail" }}
{{- $operating := concat $approving (list "promote" "rollback" "endrollback" "pause" "resume" "confirm" "refresh") }}
{{- $kind := ternary "ClusterRole" "Role" .Values.rbac.clusterWide }}
{{- $suffix := ternary (print "." .Release.Namespace) "" .Values.rbac.clusterWide }}
{{- range $name, $actions := dict "viewer" list "approver" $approving "operator" $operating }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: appsetstatus-{{ $name }}{{ $suffix }}
  {{- if not $.Values.rbac.clusterWide }}
  namespace: {{ quote $.Release.Namespace }}
  {{- end }}
  labels: {{- include "appsetstatus.labels" $ | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applicationsets, applications]
    verbs: [get, list, watch]
  - apiGroups: [appsetstatus.io]
    resources: [applicationsetreports, applicationsetreleases, applicationsetrequests]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
  {{- with $actions }}
  - apiGroups: [appsetstatus.io]
    resources: [applicationsetrequests]
    verbs: [create, {{ join ", " . }}]
  {{- end }}
{{- end }}
{{- /* Argo CD's server creates the requests of the actions, once its own RBAC has allowed them. */}}
{{- with include "appsetstatus.argoCDServer" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: appsetstatus-actions{{ $suffix }}
  {{- if not $.Values.rbac.clusterWide }}
  namespace: {{ quote $.Release.Namespace }}
  {{- end }}
  labels: {{- include "appsetstatus.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: appsetstatus-operator{{ $suffix }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote . }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}

{{- if include "appsetstatus.hasAdmissionPolicy" . }}
{{- $name := print "appsetstatus-paused-sets." .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "appsetstatus.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applicationsets], operations: [DELETE]}
  variables:
    - name: paused
      expression: >-
        !(oldObject.metadata.?annotations[?'appsetstatus.io/paused'].orValue('').trim().lowerAscii() in ['', 'false', 'no', 'off', '0']) ||
        oldObject.?status.?pauses.orValue([]).exists(pause, !has(pause.application))
    # A request that does not say leaves it to the set's finalizers.
    - name: orphans
      expression: >-
        has(request.options.propagationPolicy) ? request.options.propagationPolicy == 'Orphan' :
        has(request.options.orphanDependents) ? request.options.orphanDependents == true :
        has(oldObject.metadata.finalizers) && 'orphan' in oldObject.metadata.finalizers
    # The Applications go with their namespace anyway, and a refusal would only keep it Terminating.
    - name: namespaceIsDeleted
      expression: has(namespaceObject.metadata.deletionTimestamp)
  validations:
    - expression: "!variables.paused || variables.orphans || variables.namespaceIsDeleted"
      reason: Forbidden
      messageExpression: >-
        'the set is paused, and its Applications would be deleted with it: first run "appsetstatus resume ' +
        oldObject.metadata.namespace + '/' + oldObject.metadata.name + '", or keep them with "kubectl delete --cascade=orphan"'
{{- $requests := print "appsetstatus-requests." .Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $requests }}
  labels: {{- include "appsetstatus.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [appsetstatus.io], apiVersions: ["*"], resources: [applicationsetrequests], operations: [CREATE]}
  variables:
    # The controller and Argo CD's server ask under names of their own.
    - name: names
      expression: >-
        [request.userInfo.username] +
        (request.userInfo.username == {{ print "system:serviceaccount:" .Release.Namespace ":appsetstatus" | toJson }} ? ['appsetstatus'] : []) +
        (request.userInfo.username == {{ print "system:serviceaccount:" .Release.Namespace ":" (include "appsetstatus.argoCDServer" .) | toJson }} ? ['Argo CD'] : [])
    - name: verb
      expression: object.spec.action.lowerAscii()
  validations:
    - expression: object.spec.?by.orValue('') in variables.names
      reason: Forbidden
      messageExpression: "'spec.by must be the name of the user who makes the request: ' + request.userInfo.username"
    - expression: authorizer.group('appsetstatus.io').resource('applicationsetrequests').namespace(request.namespace).check(variables.verb).allowed()
      reason: Forbidden
      messageExpression: "'this request needs the verb ' + variables.verb + ' on applicationsetrequests, which ' + request.userInfo.username + ' does not have'"
{{- range $policy := list $name $requests }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "appsetstatus.labels" $ | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
  {{- if not $.Values.rbac.clusterWide }}
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
  {{- end }}
{{- end }}
{{- end }}

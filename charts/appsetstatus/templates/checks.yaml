{{- range .Values.extraArgs }}
{{- if regexMatch "^(-n|--(mode|shard|shard-selector|namespace|enable-leader-election|(metrics|probe|webhook)-addr)(=|$))" . }}
{{- fail (printf "extraArgs: the chart sets %s itself, to agree with its RBAC, hooks and Services; see the values mode and shards" .) }}
{{- end }}
{{- end }}

{{- range .Values.extraEnv }}
{{- if hasPrefix "ARGOCD_APPLICATIONSET_CONTROLLER_SHARD" .name }}
{{- fail (printf "extraEnv: %s could leave sets without a controller; use shards.names" .name) }}
{{- end }}
{{- end }}

{{- if and .Values.forceHandBack (eq .Values.mode "manage") }}
{{- fail "forceHandBack is for one change to observe mode, and must not outlast it: give it with mode=observe, and set it to false to manage again" }}
{{- end }}

{{- /* The prepare hook checks this too. Where lookup works, this stops Helm before it has stored a release. */}}
{{- if and (eq .Values.mode "manage") (not .Values.allowStandby) }}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items }}
{{- if and (hasSuffix "argocd-applicationset-controller" .metadata.name) .spec.replicas }}
{{- fail (printf "the ApplicationSet controller of Argo CD has replicas: to take over, first run 'kubectl scale deployment %s --replicas=0 -n %s'; to run beside it, use --set mode=observe" .metadata.name $.Release.Namespace) }}
{{- end }}
{{- end }}
{{- end }}

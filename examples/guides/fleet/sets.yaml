# Two layers as the waves of one set, and a third as a set that depends on it.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: platform
  annotations:
    appsetstatus.io/sync-waves: "true"
    appsetstatus.io/lanes: cluster
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - matrix:
        generators:
          - clusters:
              selector:
                matchLabels: {fleet: edge}
          - list:
              elements:
                - {layer: crds, wave: "0"}
                - {layer: operators, wave: "1"}
  template:
    metadata:
      name: "{{.name}}-{{.layer}}"
      annotations:
        argocd.argoproj.io/sync-wave: "{{.wave}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: v0.1.0
        path: "layers/{{.layer}}"
      destination: {server: "{{.server}}", namespace: "{{.name}}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: workloads
  annotations:
    appsetstatus.io/depends-on: platform
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - clusters:
        selector:
          matchLabels: {fleet: edge}
  template:
    metadata:
      name: "{{.name}}-workloads"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: v0.1.0
        path: layers/workloads
      destination: {server: "{{.server}}", namespace: "{{.name}}"}
      syncPolicy:
        automated: {prune: true}

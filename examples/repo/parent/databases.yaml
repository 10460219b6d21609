apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: databases
  annotations:
    argocd.argoproj.io/sync-wave: "0"
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{name: orders}]
  template:
    metadata:
      name: "{{.name}}"
      annotations:
        appsetstatus.io/approval: required
    spec:
      project: default
      source: {repoURL: https://git.example.com/platform.git, targetRevision: v1.0.0, path: .}
      destination: {name: in-cluster, namespace: "{{.name}}"}
      syncPolicy:
        automated: {}
        syncOptions: [CreateNamespace=true]

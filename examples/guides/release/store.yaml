# Staging soaks, and production waits for an approval. The tags are those of ../../releases.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: store
  annotations:
    appsetstatus.io/sync-waves: "true"
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {env: staging, wave: "0", soak: 3s, approval: ""}
          - {env: production, wave: "1", soak: "", approval: required}
  template:
    metadata:
      name: "store-{{.env}}"
      annotations:
        argocd.argoproj.io/sync-wave: "{{.wave}}"
        appsetstatus.io/soak: "{{.soak}}"
        appsetstatus.io/approval: "{{.approval}}"
    spec:
      project: store
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: v1.0.0
        path: .
      destination: {name: in-cluster, namespace: "store-{{.env}}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: store
spec:
  sourceRepos: [https://git.example.com/platform.git]
  destinations: [{name: in-cluster, namespace: "store-*"}]
  clusterResourceWhitelist: [{group: "", kind: Namespace}]

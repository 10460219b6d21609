# Production waits for a smoke test of staging. The tags are those of ../../releases.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: checkout
  annotations:
    appsetstatus.io/sync-waves: "true"
spec:
  goTemplate: true
  generators:
    - list:
        elements:
          - {env: staging, wave: "0", gates: smoke, analysis: ""}
          - {env: production, wave: "1", gates: "", analysis: ""}
  template:
    metadata:
      name: "checkout-{{.env}}"
      annotations:
        argocd.argoproj.io/sync-wave: "{{.wave}}"
        appsetstatus.io/gates: "{{.gates}}"
        appsetstatus.io/analysis: "{{.analysis}}"
    spec:
      project: default
      source: {repoURL: https://git.example.com/platform.git, targetRevision: v1.0.0, path: .}
      destination: {name: in-cluster, namespace: "checkout-{{.env}}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]

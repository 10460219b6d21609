# A canary, and then two regions. The tags are those of ../../releases.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: mail
  annotations:
    appsetstatus.io/sync-waves: "true"
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {region: canary, wave: "0"}
          - {region: eu, wave: "1"}
          - {region: us, wave: "1"}
  template:
    metadata:
      name: "mail-{{.region}}"
      annotations:
        argocd.argoproj.io/sync-wave: "{{.wave}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: v1.0.0
        path: .
      destination: {name: in-cluster, namespace: "mail-{{.region}}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]

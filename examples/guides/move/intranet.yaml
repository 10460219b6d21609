# The set that takes the wiki over.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: intranet
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {name: wiki, namespace: wiki}
  template:
    metadata:
      name: "{{.name}}"
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform.git
        targetRevision: v1
        path: .
      destination: {name: in-cluster, namespace: "{{.namespace}}"}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]

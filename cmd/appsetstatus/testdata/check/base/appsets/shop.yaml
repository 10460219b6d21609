apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop, namespace: argocd, annotations: {appsetstatus.io/missing-parameters: keep}}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - git:
        repoURL: https://git.example.com/shop.git
        revision: main
        files: [{path: apps/*.yaml}]
  template:
    metadata:
      name: "{{.name}}"
    spec:
      project: shop
      source:
        repoURL: https://git.example.com/shop.git
        targetRevision: "{{.version}}"
        path: "deploy/{{.name}}"
      destination:
        name: prod
        namespace: "{{.team}}"

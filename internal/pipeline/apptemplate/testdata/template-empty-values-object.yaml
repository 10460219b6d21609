about: An empty valuesObject keeps its helm block.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: flagsb}
    spec:
      generators:
      - list:
          elements:
          - {e: '', name: cart}
      goTemplate: true
      template:
        metadata: {name: cart}
        spec:
          destination: {name: in-cluster}
          project: default
          source:
            helm:
              valuesObject: {}
            kustomize: {commonAnnotationsEnvsubst: true}
            path: app
            repoURL: https://git.example.com/repo.git

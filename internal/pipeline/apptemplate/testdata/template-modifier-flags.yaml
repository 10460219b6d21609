about: A kustomize block with nothing but modifiers is empty.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: flags}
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
            directory: {include: a}
            helm: {skipTests: true}
            kustomize: {forceCommonLabels: true, labelWithoutSelector: true}
            path: app
            repoURL: https://git.example.com/repo.git

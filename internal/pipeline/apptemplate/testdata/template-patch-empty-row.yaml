about: The patch is rendered even for an element without parameters.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: emptyrow}
    spec:
      generators:
      - list:
          elements:
          - {}
      goTemplate: true
      template:
        metadata: {name: cart}
        spec:
          destination: {name: in-cluster}
          project: default
          source: {path: app, repoURL: 'https://git.example.com/repo.git'}
      templatePatch: 'metadata: {annotations: {a: ''{{upper "b"}}''}}'

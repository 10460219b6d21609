about: Legacy tags among other braces.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: legacy}
    spec:
      generators:
      - list:
          elements:
          - {e: '', name: cart}
      goTemplate: false
      template:
        metadata:
          annotations: {a: '{{{name}}}', b: '{{

              name

              }}', c: '{{ {{name}} }}', d: '}} {{name}}'}
          name: cart
        spec:
          destination: {name: in-cluster}
          project: default
          source: {path: app, repoURL: 'https://git.example.com/repo.git'}

about: A patch sets an operation, adds finalizers, and spells a field in another case.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: operation}
    spec:
      generators:
      - list:
          elements:
          - {e: '', name: cart}
      goTemplate: true
      template:
        metadata:
          finalizers: [a/a, b/b]
          name: cart
        spec:
          destination: {name: in-cluster}
          project: default
          source: {path: app, repoURL: 'https://git.example.com/repo.git'}
      templatePatch: 'operation: {sync: {revision: v1, syncStrategy: {hook: {}}}}

        spec: {source: {repoUrl: ''https://x.example.com/r'', helm: {valuesObject: {m: {a: null}, l: [{a: null}]}}}}

        metadata: {finalizers: [b/b, c/c], generateName: x}'

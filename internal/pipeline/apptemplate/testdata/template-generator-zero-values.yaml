about: Zero values of a generator's template fill gaps but do not override, and its valuesObject replaces the set's.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: gen}
    spec:
      generators:
      - list:
          elements:
          - {e: '', name: cart}
          template:
            metadata:
              labels: {a: '', e: ''}
            spec:
              destination: {}
              project: ''
              revisionHistoryLimit: 0
              source:
                helm:
                  valueFiles: []
                  valuesObject:
                    b: false
                    nested: {z: 2}
                repoURL: ''
              syncPolicy:
                automated: {enabled: false, prune: false}
      goTemplate: true
      template:
        metadata:
          labels: {a: b, c: d}
          name: cart
        spec:
          destination: {name: in-cluster}
          project: default
          revisionHistoryLimit: 3
          source:
            helm:
              valueFiles: [a]
              valuesObject:
                a: 1
                nested: {x: 1}
            path: app
            repoURL: https://git.example.com/repo.git
          syncPolicy:
            automated: {selfHeal: true}

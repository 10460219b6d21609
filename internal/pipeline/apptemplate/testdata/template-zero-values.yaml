about: Which zero values are written, and which are dropped.
steps:
- set:
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: zeros}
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
          info:
          - {name: a, value: ''}
          project: default
          sources:
          - directory:
              jsonnet: {}
            helm:
              parameters:
              - {forceString: false, name: a, value: ''}
              skipCrds: false
              valuesObject: {}
            repoURL: https://git.example.com/repo.git
          - kustomize:
              commonLabels: {a: ''}
              patches:
              - options: {a: false}
                target: {}
              replicas:
              - {count: 0, name: a}
              - {count: '{{.name}}', name: b}
            plugin:
              env:
              - {name: a, value: ''}
              parameters:
              - {name: s, string: ''}
              - array: []
                name: a
              - map: {}
                name: m
              - array: ['{{.name}}']
                map: {'{{.name}}': '{{.name}}'}
                name: r
                string: '{{.name}}'
            repoURL: https://git.example.com/repo.git
          syncPolicy:
            automated: {allowEmpty: false, enabled: false, selfHeal: false}
            managedNamespaceMetadata:
              labels: {}
            retry:
              backoff: {factor: 0}
              limit: 0
              refresh: false

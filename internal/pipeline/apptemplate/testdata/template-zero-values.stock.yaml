- applications:
  - name: cart
    finalizers:
    - resources-finalizer.argocd.argoproj.io
    owners:
    - ApplicationSet/zeros
    spec:
      destination:
        name: in-cluster
      info:
      - name: a
        value: ''
      project: default
      sources:
      - directory: {}
        helm:
          parameters:
          - name: a
          valuesObject: {}
        repoURL: https://git.example.com/repo.git
      - kustomize:
          commonLabels:
            a: ''
          patches:
          - options:
              a: false
            target: {}
          replicas:
          - count: 0
            name: a
          - count: cart
            name: b
        plugin:
          env:
          - name: a
            value: ''
          parameters:
          - name: s
            string: ''
          - array: []
            name: a
          - map: {}
            name: m
          - array:
            - cart
            map:
              cart: cart
            name: r
            string: cart
        repoURL: https://git.example.com/repo.git
      syncPolicy:
        automated:
          allowEmpty: false
          enabled: false
          selfHeal: false
        managedNamespaceMetadata: {}
        retry:
          backoff:
            factor: 0
  error: null

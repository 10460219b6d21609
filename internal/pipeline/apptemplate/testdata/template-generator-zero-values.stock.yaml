- applications:
  - name: cart
    labels:
      a: b
      c: d
      e: ''
    finalizers:
    - resources-finalizer.argocd.argoproj.io
    owners:
    - ApplicationSet/gen
    spec:
      destination:
        name: in-cluster
      project: default
      revisionHistoryLimit: 3
      source:
        helm:
          valueFiles:
          - a
          valuesObject:
            b: false
            nested:
              z: 2
        path: app
        repoURL: https://git.example.com/repo.git
      syncPolicy:
        automated:
          enabled: false
          prune: false
          selfHeal: true
  error: null

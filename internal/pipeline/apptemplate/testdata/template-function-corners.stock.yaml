- applications:
  - name: cart
    annotations:
      a: a-b-c|[]|abc|{}|null|abc|map[a:1e+06]
    finalizers:
    - resources-finalizer.argocd.argoproj.io
    owners:
    - ApplicationSet/mutate
    spec:
      destination:
        name: in-cluster
      info:
      - name: a
        value: seen
      project: default
      source:
        path: app
        repoURL: https://git.example.com/repo.git
  error: null

- applications:
  - name: cart
    annotations:
      a: B
    owners:
    - ApplicationSet/emptyrow
    spec:
      destination:
        name: in-cluster
      project: default
      source:
        path: app
        repoURL: https://git.example.com/repo.git
  error: null

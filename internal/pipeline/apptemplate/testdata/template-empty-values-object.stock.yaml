- applications:
  - name: cart
    finalizers:
    - resources-finalizer.argocd.argoproj.io
    owners:
    - ApplicationSet/flagsb
    spec:
      destination:
        name: in-cluster
      project: default
      source:
        helm:
          valuesObject: {}
        path: app
        repoURL: https://git.example.com/repo.git
  error: null

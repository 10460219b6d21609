- applications:
  - name: cart
    finalizers:
    - resources-finalizer.argocd.argoproj.io
    owners:
    - ApplicationSet/flags
    spec:
      destination:
        name: in-cluster
      project: default
      source:
        directory:
          include: a
        helm:
          skipTests: true
        path: app
        repoURL: https://git.example.com/repo.git
  error: null

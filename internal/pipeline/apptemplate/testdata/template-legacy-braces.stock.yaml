- applications:
  - name: cart
    annotations:
      a: '{{{name}}}'
      b: '{{

        name

        }}'
      c: '{{ {{name}} }}'
      d: '}} cart'
    finalizers:
    - resources-finalizer.argocd.argoproj.io
    owners:
    - ApplicationSet/legacy
    spec:
      destination:
        name: in-cluster
      project: default
      source:
        path: app
        repoURL: https://git.example.com/repo.git
  error: null

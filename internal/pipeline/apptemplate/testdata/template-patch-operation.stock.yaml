- applications:
  - name: cart
    finalizers:
    - a/a
    - b/b
    - c/c
    owners:
    - ApplicationSet/operation
    spec:
      destination:
        name: in-cluster
      project: default
      source:
        helm:
          valuesObject:
            l:
            - {}
            m: {}
        path: app
        repoURL: https://x.example.com/r
    operation:
      initiatedBy: {}
      retry: {}
      sync:
        revision: v1
        syncStrategy:
          hook: {}
  error: null

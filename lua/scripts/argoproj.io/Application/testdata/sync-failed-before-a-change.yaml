apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  project: default
  source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}
  destination: {name: production, namespace: shop}
status:
  health: {status: Healthy}
  reconciledAt: '2026-01-01T10:00:30Z'
  sync:
    status: OutOfSync
    revision: b2
    comparedTo:
      source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}
      destination: {name: production, namespace: shop}
  operationState:
    phase: Failed
    startedAt: '2026-01-01T10:00:10Z'
    finishedAt: '2026-01-01T10:00:20Z'
    operation:
      sync: {revision: a1}
    syncResult:
      revision: a1
      source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}

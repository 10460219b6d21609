apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  project: default
  source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}
  destination: {name: production, namespace: shop}
  syncPolicy: {automated: {}}
status:
  health: {status: Healthy}
  reconciledAt: '2026-01-01T10:00:30Z'
  sync:
    status: OutOfSync
    revision: b2
    comparedTo:
      source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}
      destination: {name: production, namespace: shop}
  resources:
  - {kind: Job, namespace: shop, name: smoke, hook: true, requiresPruning: true}
  - {kind: ConfigMap, namespace: shop, name: old, status: OutOfSync, requiresPruning: true}
  - {kind: Service, namespace: shop, name: web, status: OutOfSync}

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
    status: Synced
    revision: b2
    comparedTo:
      source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}
      destination: {name: production, namespace: shop}
  operationState:
    phase: Failed
    startedAt: '2026-01-01T10:00:10Z'
    finishedAt: '2026-01-01T10:00:20Z'
    message: one or more synchronization tasks completed unsuccessfully
    operation:
      sync: {revision: b2}
    syncResult:
      revision: b2
      source: {repoURL: 'https://git.example.com/shop.git', path: v2, targetRevision: main}
      resources:
      - {kind: Service, namespace: shop, name: web, status: Synced, hookPhase: Succeeded, message: service/web created}
      - {kind: Job, namespace: shop, name: smoke, hookType: PostSync, hookPhase: Failed, message: Job has reached the specified backoff limit}
      - {kind: Job, namespace: shop, name: tell, hookType: SyncFail, hookPhase: Failed}

# These cases also test the Go rule in internal/readiness.
tests:
- inputPath: testdata/ready.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/new.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/healthy-before-comparison.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/healthy-for-old-source.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/degraded-for-old-source.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/destination-respelt.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/ignore-differences-added.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/ignore-differences-removed.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/zero-values.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/helm-value-set-to-false.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/helm-value-null.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/multi-source.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/multi-source-reordered.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/multi-source-shortened.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/multi-source-to-single.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/multi-source-sync-failed.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: a hook failed'
- inputPath: testdata/multi-source-failed-earlier.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: a hook failed'
- inputPath: testdata/hydrated.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/hydrated-to-other-repository.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/hydrated-from-old-source.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet hydrated'
- inputPath: testdata/hydrated-before-empty-plugin.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet hydrated'
- inputPath: testdata/hydrating.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet hydrated'
- inputPath: testdata/hydrated-after-comparison.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/hydration-failed.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: hydration failed: push refused'
- inputPath: testdata/sync-queued.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: syncing'
- inputPath: testdata/sync-running.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: syncing'
- inputPath: testdata/sync-waiting-for-health.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: syncing'
- inputPath: testdata/sync-to-be-retried.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: syncing: quota exceeded. Retrying attempt #3 at 9:41AM.'
- inputPath: testdata/sync-retrying-comparison.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: syncing: ComparisonError: no such path'
- inputPath: testdata/sync-ended-after-comparison.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: syncing'
- inputPath: testdata/sync-ended-in-same-second.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/dry-run-failed.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/healthy-after-failed-sync.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: an object was refused'
- inputPath: testdata/post-sync-hook-failed.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: a hook failed'
- inputPath: testdata/sync-failed-to-start.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: sync is not permitted'
- inputPath: testdata/sync-failed-on-old-commit.yaml
  healthStatus:
    status: Degraded
    message: SyncFailed
- inputPath: testdata/sync-failed-on-old-source.yaml
  healthStatus:
    status: Degraded
    message: SyncFailed
- inputPath: testdata/sync-failed-before-a-change.yaml
  healthStatus:
    status: Progressing
    message: OutOfSync
- inputPath: testdata/invalid-spec.yaml
  healthStatus:
    status: Progressing
    message: 'InvalidSpecError: project shop does not exist'
- inputPath: testdata/comparison-error.yaml
  healthStatus:
    status: Progressing
    message: 'ComparisonError: v2: app path does not exist'
- inputPath: testdata/warning.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/degraded.yaml
  healthStatus:
    status: Degraded
    message: Degraded
- inputPath: testdata/degraded-resource.yaml
  healthStatus:
    status: Degraded
    message: 'Degraded: Deployment shop/web: no progress'
- inputPath: testdata/degraded-cluster-resource.yaml
  healthStatus:
    status: Degraded
    message: 'Degraded: ClusterIssuer public'
- inputPath: testdata/degraded-and-drifting.yaml
  healthStatus:
    status: Degraded
    message: Degraded
- inputPath: testdata/degraded-with-fix-unsynced.yaml
  healthStatus:
    status: Progressing
    message: 'OutOfSync: the version that it replaces is Degraded'
- inputPath: testdata/progressing.yaml
  healthStatus:
    status: Progressing
    message: Progressing
- inputPath: testdata/suspended.yaml
  healthStatus:
    status: Suspended
    message: Suspended
- inputPath: testdata/missing.yaml
  healthStatus:
    status: Progressing
    message: Missing
- inputPath: testdata/out-of-sync.yaml
  healthStatus:
    status: Progressing
    message: OutOfSync
- inputPath: testdata/sync-unknown.yaml
  healthStatus:
    status: Progressing
    message: Progressing
- inputPath: testdata/terminating.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: being deleted'
- inputPath: testdata/when-healthy-out-of-sync.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/when-healthy-old-source.yaml
  healthStatus:
    status: Progressing
    message: 'Progressing: not yet compared with the current spec'
- inputPath: testdata/when-applied.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/when-misspelt.yaml
  healthStatus:
    status: Degraded
    message: 'InvalidSettings: annotation appsetstatus.io/ready-when: "Synced" is not synced, healthy, applied or ignore'
- inputPath: testdata/result-names-hook.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: PostSync hook Job shop/smoke: Job has reached the specified backoff limit'
- inputPath: testdata/result-names-resource.yaml
  healthStatus:
    status: Degraded
    message: 'SyncFailed: ClusterRole reader: one or more synchronization tasks completed unsuccessfully'
- inputPath: testdata/leftover.yaml
  healthStatus:
    status: Progressing
    message: 'NeedsPruning: ConfigMap shop/old'
- inputPath: testdata/leftover-about-to-be-pruned.yaml
  healthStatus:
    status: Progressing
    message: 'OutOfSync'
- inputPath: testdata/leftover-and-change.yaml
  healthStatus:
    status: Progressing
    message: 'OutOfSync'

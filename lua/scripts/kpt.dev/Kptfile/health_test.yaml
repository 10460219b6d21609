tests:
- inputPath: testdata/no-gates.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/no-status.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Network (no condition yet), Secrets (no condition yet)
- inputPath: testdata/met-in-other-order.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/one-false.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Secrets (no Secret named db)
- inputPath: testdata/one-unknown.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Network
- inputPath: testdata/render-failed.yaml
  healthStatus:
    status: Degraded
    message: kubeconform failed

tests:
- inputPath: testdata/v1alpha1-met-in-other-order.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/v1alpha1-one-false.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Secrets (no Secret named db)
- inputPath: testdata/v1alpha1-one-unknown.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Network
- inputPath: testdata/v1alpha1-no-gates.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/v1alpha1-no-condition.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Network (no condition yet)
- inputPath: testdata/v1alpha1-render-failed.yaml
  healthStatus:
    status: Degraded
    message: kubeconform failed
- inputPath: testdata/new.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Porch
- inputPath: testdata/awaiting-render.yaml
  healthStatus:
    status: Progressing
    message: awaiting render
- inputPath: testdata/ready.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/found-in-git.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/ready-for-old-generation.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Porch
- inputPath: testdata/new-content.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Porch
- inputPath: testdata/rendering-new-content.yaml
  healthStatus:
    status: Progressing
    message: rendering
- inputPath: testdata/source-failed.yaml
  healthStatus:
    status: Degraded
    message: "create draft: repository not found"
- inputPath: testdata/render-failed.yaml
  healthStatus:
    status: Degraded
    message: kubeconform failed
- inputPath: testdata/render-failed-then-proposed.yaml
  healthStatus:
    status: Degraded
    message: kubeconform failed
- inputPath: testdata/rendering-after-failure.yaml
  healthStatus:
    status: Progressing
    message: rendering
- inputPath: testdata/rendered-after-failure.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Porch
- inputPath: testdata/gate-met.yaml
  healthStatus:
    status: Healthy
    message: Every readiness gate is met
- inputPath: testdata/gate-named-ready.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Ready (no condition yet)

tests:
- inputPath: testdata/new.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Porch
- inputPath: testdata/ready.yaml
  healthStatus:
    status: Healthy
    message: successfully ensured downstream package variant
- inputPath: testdata/retrying.yaml
  healthStatus:
    status: Progressing
    message: cannot update upstream of downstream "sites.edge.packagevariant-1" when it is not published
- inputPath: testdata/upstream-late.yaml
  healthStatus:
    status: Progressing
    message: "could not find upstream package revision &v1alpha1.Upstream{Repo:\"blueprints\", Package:\"edge\", Revision:-1, WorkspaceName:\"v2\"}"
- inputPath: testdata/invalid.yaml
  healthStatus:
    status: Degraded
    message: missing required field spec.upstream
- inputPath: testdata/render-failed.yaml
  healthStatus:
    status: Degraded
    message: "sites.edge.packagevariant-1: kubeconform failed"
- inputPath: testdata/render-failed-with-summary.yaml
  healthStatus:
    status: Degraded
    message: "sites.edge.packagevariant-1: kubeconform failed"

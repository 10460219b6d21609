tests:
- inputPath: testdata/new.yaml
  healthStatus:
    status: Progressing
    message: Waiting for Porch
- inputPath: testdata/ready.yaml
  healthStatus:
    status: Healthy
    message: package variants successfully reconciled
- inputPath: testdata/upstream-late.yaml
  healthStatus:
    status: Progressing
    message: could not find upstream package revision 'edge/2' in repo 'blueprints'
- inputPath: testdata/invalid.yaml
  healthStatus:
    status: Degraded
    message: spec.upstream is a required field
- inputPath: testdata/unknown-target-kind.yaml
  healthStatus:
    status: Degraded
    message: no matches for kind "Site" in version "infra.example.com/v1"

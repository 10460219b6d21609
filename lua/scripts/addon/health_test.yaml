tests:
- inputPath: testdata/basic/new.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the add-on's operator
- inputPath: testdata/basic/starting.yaml
  healthStatus:
    status: Progressing
    message: "deployment does not meet condition: Available"
- inputPath: testdata/basic/apply-failed.yaml
  healthStatus:
    status: Progressing
    message: The add-on is not healthy. See its Events
- inputPath: testdata/basic/recovered.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/basic/manifest-missing.yaml
  healthStatus:
    status: Progressing
    message: The add-on is not healthy. See its Events
- inputPath: testdata/basic/workload-failed.yaml
  healthStatus:
    status: Progressing
    message: "deployment does not meet condition: Available"
- inputPath: testdata/basic/edited.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the add-on's operator
- inputPath: testdata/basic-version-check/apply-failed.yaml
  healthStatus:
    status: Progressing
    message: The add-on is not healthy. See its Events
- inputPath: testdata/basic-version-check/recovered.yaml
  healthStatus:
    status: Healthy
# This verdict is wrong, and no script can do better: the status is that of a healthy add-on.
- inputPath: testdata/basic-version-check/version-check-failed.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/basic-version-check/recovered-from-version-check.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/kstatus/new.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the add-on's operator
- inputPath: testdata/kstatus/starting.yaml
  healthStatus:
    status: Progressing
    message: "apps/v1, Kind=Deployment/addons/web:Replicas: 0/1"
- inputPath: testdata/kstatus/apply-failed.yaml
  healthStatus:
    status: Progressing
    message: The operator cannot apply the manifest. See the add-on's Events
- inputPath: testdata/kstatus/recovered.yaml
  healthStatus:
    status: Healthy
    message: all manifests are reconciled.
- inputPath: testdata/kstatus/manifest-missing.yaml
  healthStatus:
    status: Progressing
    message: The operator cannot build the manifest. See the add-on's Events
- inputPath: testdata/kstatus/workload-failed.yaml
  healthStatus:
    status: Degraded
    message: "apps/v1, Kind=Deployment/addons/web:"
- inputPath: testdata/kstatus/edited.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the add-on's operator
- inputPath: testdata/kstatus-version-check/apply-failed.yaml
  healthStatus:
    status: Progressing
    message: The operator cannot apply the manifest. See the add-on's Events
- inputPath: testdata/kstatus-version-check/recovered.yaml
  healthStatus:
    status: Healthy
    message: all manifests are reconciled.
- inputPath: testdata/kstatus-version-check/version-check-failed.yaml
  healthStatus:
    status: Degraded
    message: manifest needs operator version >= 2.0.0, this operator is version 1.0.0
# The operator never removes the error, so this status is that of the failure.
- inputPath: testdata/kstatus-version-check/recovered-from-version-check.yaml
  healthStatus:
    status: Degraded
    message: manifest needs operator version >= 2.0.0, this operator is version 1.0.0
# These are not recorded. They describe operators with a status builder of their own.
- inputPath: testdata/written/no-generation.yaml
  healthStatus:
    status: Healthy
- inputPath: testdata/written/ready-for-old-generation.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the add-on's operator
- inputPath: testdata/written/stalled.yaml
  healthStatus:
    status: Degraded
    message: no channel named beta

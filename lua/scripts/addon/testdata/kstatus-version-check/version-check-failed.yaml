# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 4
  name: main
spec:
  version: too-new
status:
  conditions:
  - message: all manifests are reconciled.
    reason: Normal
    status: "True"
    type: Ready
  errors:
  - manifest needs operator version >= 2.0.0, this operator is version 1.0.0
  healthy: true
  observedGeneration: 4
  phase: Current

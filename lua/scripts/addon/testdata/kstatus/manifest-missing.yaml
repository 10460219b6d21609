# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 4
  name: main
spec:
  version: absent
status:
  conditions:
  - message: all manifests are reconciled.
    reason: Normal
    status: "True"
    type: Ready
  healthy: false
  observedGeneration: 4
  phase: InternalError

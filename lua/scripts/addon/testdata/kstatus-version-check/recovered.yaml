# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 3
  name: main
spec:
  version: good
status:
  conditions:
  - message: all manifests are reconciled.
    reason: Normal
    status: "True"
    type: Ready
  healthy: true
  observedGeneration: 3
  phase: Current

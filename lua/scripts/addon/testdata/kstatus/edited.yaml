# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 6
  name: main
spec:
  version: rejected
status:
  conditions:
  - message: all manifests are reconciled.
    reason: Normal
    status: "True"
    type: Ready
  healthy: true
  observedGeneration: 5
  phase: Current

# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 2
  name: main
spec:
  version: rejected
status:
  conditions:
  - message: all manifests are reconciled.
    reason: Normal
    status: "True"
    type: Ready
  healthy: false
  observedGeneration: 2
  phase: Applying

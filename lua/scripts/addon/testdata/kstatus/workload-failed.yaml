# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 5
  name: main
spec:
  version: good
status:
  conditions:
  - message: 'apps/v1, Kind=Deployment/addons/web:'
    reason: ManifestsNotReady
    status: "False"
    type: Ready
  healthy: false
  observedGeneration: 5
  phase: Failed

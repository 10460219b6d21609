# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 1
  name: main
spec:
  version: good
status:
  conditions:
  - message: 'apps/v1, Kind=Deployment/addons/web:Replicas: 0/1'
    reason: ManifestsNotReady
    status: "False"
    type: Ready
  healthy: false
  observedGeneration: 1
  phase: InProgress

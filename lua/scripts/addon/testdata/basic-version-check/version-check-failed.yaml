# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 4
  name: main
spec:
  version: too-new
status:
  healthy: true
  observedGeneration: 4

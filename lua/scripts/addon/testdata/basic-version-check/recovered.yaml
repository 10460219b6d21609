# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 3
  name: main
spec:
  version: good
status:
  healthy: true
  observedGeneration: 3

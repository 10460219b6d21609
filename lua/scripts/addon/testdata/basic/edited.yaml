# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 6
  name: main
spec:
  version: rejected
status:
  healthy: true
  observedGeneration: 5

# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 2
  name: main
spec:
  version: rejected
status:
  healthy: false
  observedGeneration: 2

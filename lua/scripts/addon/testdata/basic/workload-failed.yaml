# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 5
  name: main
spec:
  version: good
status:
  errors:
  - 'deployment does not meet condition: Available'
  healthy: false
  observedGeneration: 5

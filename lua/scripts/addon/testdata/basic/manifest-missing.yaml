# Recorded by .ci/deep addons.
apiVersion: addons.example.com/v1
kind: Dashboard
metadata:
  generation: 4
  name: main
spec:
  version: absent
status:
  healthy: false
  observedGeneration: 4

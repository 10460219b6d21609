apiVersion: addons.example.com/v1
kind: Dashboard
metadata: {name: main, generation: 2}
status:
  healthy: true
  conditions:
  - {type: Ready, status: 'True', reason: Normal, observedGeneration: 1}

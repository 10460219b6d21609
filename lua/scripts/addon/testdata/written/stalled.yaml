apiVersion: addons.example.com/v1
kind: Dashboard
metadata: {name: main, generation: 2}
status:
  healthy: true
  conditions:
  - {type: Stalled, status: 'True', reason: NoChannel, message: no channel named beta}

apiVersion: addons.example.com/v1
kind: Dashboard
metadata: {name: main, generation: 2}
status: {healthy: true, observedGeneration: 0}

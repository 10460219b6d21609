apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata: {name: edge, generation: 2}
spec:
  lifecycle: Draft
  readinessGates:
  - {conditionType: Network}
status:
  conditions:
  - {type: Ready, status: 'True', reason: Ready, observedGeneration: 2}
  - {type: Rendered, status: 'True', reason: Rendered, observedGeneration: 1}
  packageConditions:
  - {type: Network, status: 'True', reason: Allocated}

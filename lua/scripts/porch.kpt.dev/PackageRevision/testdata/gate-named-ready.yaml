apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata: {name: edge, generation: 2}
spec:
  lifecycle: Draft
  readinessGates:
  - {conditionType: Ready}
status:
  conditions:
  - {type: Ready, status: 'True', reason: Ready, observedGeneration: 2}
  - {type: Rendered, status: 'True', reason: Rendered, observedGeneration: 1}

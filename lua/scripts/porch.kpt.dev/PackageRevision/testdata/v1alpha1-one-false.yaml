apiVersion: porch.kpt.dev/v1alpha1
kind: PackageRevision
metadata: {name: edge}
spec:
  lifecycle: Draft
  readinessGates:
  - {conditionType: Network}
  - {conditionType: Secrets}
status:
  conditions:
  - {type: Secrets, status: 'False', reason: Pending, message: no Secret named db}
  - {type: Network, status: 'True', reason: Allocated}

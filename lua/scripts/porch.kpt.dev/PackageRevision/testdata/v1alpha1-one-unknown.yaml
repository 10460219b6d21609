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
  - {type: Secrets, status: 'True', reason: Injected}
  - {type: Network, status: Unknown, reason: Pending}

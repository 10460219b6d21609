apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'True', reason: ValidationError, message: "missing required field spec.upstream"}
  - {type: Ready, status: 'False', reason: Error, message: "invalid packagevariant object"}

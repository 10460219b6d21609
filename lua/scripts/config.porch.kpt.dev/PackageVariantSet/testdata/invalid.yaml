apiVersion: config.porch.kpt.dev/v1alpha2
kind: PackageVariantSet
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'True', reason: ValidationError, message: "spec.upstream is a required field"}
  - {type: Ready, status: 'False', reason: ValidationError, message: "spec.upstream is a required field"}

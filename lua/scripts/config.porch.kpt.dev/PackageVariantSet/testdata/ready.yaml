apiVersion: config.porch.kpt.dev/v1alpha2
kind: PackageVariantSet
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'False', reason: Valid, message: "all validation checks passed"}
  - {type: Ready, status: 'True', reason: Reconciled, message: "package variants successfully reconciled"}

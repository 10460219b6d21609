apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'False', reason: Valid, message: "all validation checks passed"}
  - {type: Ready, status: 'False', reason: Error, message: "cannot update upstream of downstream \"sites.edge.packagevariant-1\" when it is not published"}

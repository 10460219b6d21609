apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'False', reason: Valid, message: "all validation checks passed"}
  - {type: Ready, status: 'True', reason: NoErrors, message: "successfully ensured downstream package variant"}
  downstreamTargets:
  - name: sites.edge.packagevariant-1
    renderStatus: {errorSummary: kubeconform failed}

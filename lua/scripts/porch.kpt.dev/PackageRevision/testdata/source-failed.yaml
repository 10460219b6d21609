apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata: {name: edge, generation: 2}
spec: {lifecycle: Draft}
status:
  conditions:
  - {type: Ready, status: 'False', reason: Failed, message: "create draft: repository not found", observedGeneration: 2}
  - {type: Rendered, status: 'False', reason: Failed, message: "create draft: repository not found", observedGeneration: 2}

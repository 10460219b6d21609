apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata: {name: edge, generation: 2}
spec: {lifecycle: Draft}
status:
  conditions:
  - {type: Ready, status: 'False', reason: Pending, message: "awaiting render", observedGeneration: 2}
  - {type: Rendered, status: 'Unknown', reason: Pending, message: "awaiting render", observedGeneration: 2}

apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata:
  name: edge
  generation: 2
  annotations: {porch.kpt.dev/render-request: '42'}
spec: {lifecycle: Draft}
status:
  conditions:
  - {type: Ready, status: 'True', reason: Ready, observedGeneration: 2}
  - {type: Rendered, status: 'Unknown', reason: Pending, message: "rendering", observedGeneration: 2}
  observedPrrResourceVersion: '41'

apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata: {name: edge, generation: 2}
spec: {lifecycle: Proposed}
status:
  conditions:
  - {type: Ready, status: 'True', reason: Ready, observedGeneration: 2}
  - {type: Rendered, status: 'False', reason: RenderFailed, message: "kubeconform failed", observedGeneration: 1}

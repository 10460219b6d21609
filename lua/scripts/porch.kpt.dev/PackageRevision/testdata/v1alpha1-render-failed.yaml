apiVersion: porch.kpt.dev/v1alpha1
kind: PackageRevision
metadata: {name: edge}
spec: {lifecycle: Draft}
status:
  conditions:
  - {type: Rendered, status: 'False', reason: RenderFailed, message: "kubeconform failed"}

apiVersion: kpt.dev/v1
kind: Kptfile
metadata: {name: edge}
status:
  conditions:
  - {type: Rendered, status: 'False', reason: RenderFailed, message: "kubeconform failed"}

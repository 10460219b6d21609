apiVersion: porch.kpt.dev/v1alpha1
kind: PackageRevision
metadata: {name: edge}
spec: {lifecycle: Draft}
status: {}

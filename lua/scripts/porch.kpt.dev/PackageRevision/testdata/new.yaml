apiVersion: porch.kpt.dev/v1alpha2
kind: PackageRevision
metadata: {name: edge, generation: 2}
spec: {lifecycle: Draft}

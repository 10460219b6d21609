apiVersion: config.porch.kpt.dev/v1alpha2
kind: PackageVariantSet
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'True', reason: NoMatchingTargets, message: "no matches for kind \"Site\" in version \"infra.example.com/v1\""}
  - {type: Ready, status: 'False', reason: NoMatchingTargets, message: "no matches for kind \"Site\" in version \"infra.example.com/v1\""}

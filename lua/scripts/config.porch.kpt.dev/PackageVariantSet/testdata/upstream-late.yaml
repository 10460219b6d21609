apiVersion: config.porch.kpt.dev/v1alpha2
kind: PackageVariantSet
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'True', reason: UpstreamNotFound, message: "could not find upstream package revision 'edge/2' in repo 'blueprints'"}
  - {type: Ready, status: 'False', reason: UpstreamNotFound, message: "could not find upstream package revision 'edge/2' in repo 'blueprints'"}

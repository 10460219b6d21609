apiVersion: config.porch.kpt.dev/v1alpha1
kind: PackageVariant
metadata: {name: edge, generation: 2}
status:
  conditions:
  - {type: Stalled, status: 'True', reason: ValidationError, message: "could not find upstream package revision &v1alpha1.Upstream{Repo:\"blueprints\", Package:\"edge\", Revision:-1, WorkspaceName:\"v2\"}"}
  - {type: Ready, status: 'False', reason: Error, message: "invalid packagevariant object"}

# Install into Argo CD's namespace. The controller takes its settings from argocd-cmd-params-cm, as Argo CD's does.

# manage replaces Argo CD's ApplicationSet controller. observe runs beside it, and writes no Application.
mode: manage

# Install in manage mode although Argo CD's controller has replicas, and stand by until it has none.
allowStandby: false

# Change to observe mode although Argo CD's controller will then carry out held deletions, and let out paused and
# unapproved releases. To uninstall or roll back in spite of these, make that change first. Manage mode refuses it.
forceHandBack: false

# No image is published. Build one from the Dockerfile, then push it and name it here, or load it into your nodes.
image:
  repository: localhost/appsetstatus
  # The default is the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

crds:
  # Install the report CRD and, in manage mode, add the status fields to the ApplicationSet CRD.
  enabled: true

admissionPolicy:
  # In manage mode, refuse to delete a paused set together with its Applications, and check who makes each request.
  # These are ValidatingAdmissionPolicies, which are cluster-scoped, and are left out before Kubernetes 1.30.
  enabled: true

healthScripts:
  # When false, argocd-cm is never touched.
  enabled: true
  # Any of ApplicationSet, Application, Kptfile, PackageRevision, PackageVariant and PackageVariantSet.
  kinds: [ApplicationSet]
  # GROUP/KIND of kubebuilder-declarative-pattern add-ons.
  addons: []
  # Your own scripts, by GROUP/KIND. One that does not compile stops the release.
  custom: {}
  # A script of yours for one of these kinds stops the release. With this it is replaced, and put back on uninstall.
  overwrite: false

argoCDUI:
  # The ConfigMap appsetstatus-extension. Mounted in argocd-server, it gives Argo CD's web UI a Status tab on each set.
  extension: true
  # The ServiceAccount of argocd-server, which may then create the requests of the actions. When empty, none may.
  serviceAccount: argocd-server

hooks:
  # The Jobs that run the checks, look after the CRDs and scripts, and clean up. When false, all that is up to you.
  enabled: true
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 256Mi}

rbac:
  # Rights in every namespace, which applicationsetcontroller.namespaces needs.
  clusterWide: false
  # With clusterWide, get (never list) the Secrets and ConfigMaps that tenants' tokenRef and caRef name.
  tenantSecrets: true
  # Get (never list) Pods, Jobs and Workflows in every namespace, to see whether a sync's hooks really succeeded.
  syncHooks: true
  # Let observe mode ask the API server whether it would accept each Application. RBAC cannot tell such a dry run from
  # a write, so this grants create and patch.
  observeDryRuns: false
  # What clusterDecisionResource generators may list, such as
  # {apiGroup: cluster.open-cluster-management.io, resource: placementdecisions}.
  decisionResources: []

shards:
  # Each name gets a Deployment for the sets whose label has that value. The main Deployment takes all other sets.
  names: []
  label: appsetstatus.io/shard

notifications:
  # Tell subscribers through the services of argocd-notifications-cm, and set the commit statuses that sets ask for.
  enabled: false

# The label of Applications, such as team, that gives each entry of a status its owner.
ownerLabel: ""

# Further flags, such as --stall-after=5m; see `appsetstatus controller --help`. They win over argocd-cmd-params-cm.
extraArgs: []
extraEnv: []
# ConfigMaps and Secrets whose keys become variables. extraEnv and argocd-cmd-params-cm win over them.
envFrom: []
extraVolumes: []
extraVolumeMounts: []

# Further containers in each controller Pod, such as a generator plugin on localhost. One without a securityContext
# gets the one below.
extraContainers: []
initContainers: []
hostAliases: []
# None spreads each Deployment over the nodes where it can. A constraint without a labelSelector gets its Deployment's.
topologySpreadConstraints: []

# The emptyDir at /tmp, unless extraVolumeMounts has that path. It holds the Git cache, which with the fetches in
# progress takes up to 12 times --max-git-fetch-bytes. The kubelet evicts a Pod that outgrows sizeLimit.
gitCache:
  sizeLimit: 2Gi

# Of each Deployment. One replica leads, and the others wait with full caches.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 128Mi}
  # It has room for 10,000 Applications with releases while every worker is at its budget.
  limits: {memory: 1536Mi}
podDisruptionBudget:
  enabled: true

serviceAccount:
  annotations: {}

# These apply to the hooks too.
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

networkPolicy:
  enabled: false
  # Peers that may reach each port. None closes it.
  metricsFrom:
    - namespaceSelector: {}
  webhookFrom: []
  # None leaves egress open. Rules must allow DNS, the API server and your sources, and should allow your clusters.
  egress: []

# These two need the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

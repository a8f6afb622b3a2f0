# Install and upgrade the CRDs with the chart. Uninstalling never removes them.
installCRDs: true
# Give the CRDs the schema defaults that External Secrets Operator needs, to run beside it.
crdsWithESODefaults: false

nameOverride: ""
fullnameOverride: ""
# Labels for every object.
commonLabels: {}

image:
  # Build the Dockerfile, push the image, and name it here.
  repository: inlay
  # By default, the chart's appVersion.
  tag: ""
  # A digest wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Targets other than Secrets. More people can usually read them: see docs/non-secret-resources.md.
nonSecretTargets:
  enabled: false
  # One Warning Event for each generation of such an ExternalSecret.
  warnings: true
  # `Kind` (core group), `Kind.group`, `*.group`, or the word CustomResources.
  allowedKinds: [ConfigMap, CustomResources]
  # The resources, beside ConfigMaps, to which the controller gets rights.
  resources: []
  # - apiGroup: helm.toolkit.fluxcd.io
  #   resources: [helmreleases]
  #   # Only list and watch, where each such target is written as its target.serviceAccountName.
  #   watchOnly: false

impersonation:
  # Let the controller act as a ServiceAccount, for target.serviceAccountName.
  enabled: false
  # Limit that right to ServiceAccounts with these names. By default, any.
  serviceAccountNames: []
  # Write as this ServiceAccount where a target names none. The controller then gets no right of its own to write targets.
  defaultServiceAccount: ""

# Serve this one namespace, with Roles only and no ClusterSecretStores.
scopedNamespace: ""
# Serve the stores that name this class in spec.controller, beside those that name none. Empty means the class "default".
controllerClass: ""
# Serve only the stores that name that class, and leave all else to External Secrets Operator: see docs/migration.md.
requireControllerClass: false
# Serve ClusterExternalSecrets. Turn it off while another controller does.
clusterExternalSecrets: true
# Serve PushSecrets and ClusterPushSecrets.
processPushSecret: true
processClusterPushSecret: true
# Lend the controller's own identity to namespaced SecretStores too.
allowAmbientCredentials: false
# The hosts that SecretStores of the webhook provider, and Webhook generators, may reach: host, host:port or *.suffix.
webhookAllowedHosts: []
# How many ExternalSecrets sync at once.
concurrent: 16
# The time between a store's health checks.
storeRequeueInterval: 5m
# Other delimiters than {{ and }} for every template.
templateDelimiters:
  left: ""
  right: ""
# Limits on requests to the API server. 0 leaves the controller's default.
client:
  qps: 0
  burst: 0
logLevel: info

# Restart the workloads that use a changed Secret or ConfigMap, where it asks for that.
rollout:
  enabled: true
  # Obey Stakater Reloader's annotations too, and restart Argo Rollouts.
  reloaderAnnotations: false
# Copy Secrets and ConfigMaps to other namespaces: see docs/replication.md.
replication:
  enabled: false
  # Required with enabled: the only namespaces whose objects are copied. With ["*"], whoever can annotate a Secret anywhere can write to every namespace.
  sourceNamespaces: []
  # Copy ServiceAccount and bootstrap tokens too, which are credentials of the cluster.
  tokenSecrets: false
# POST /refresh, which refreshes the readers of a key at once: see docs/prompt-refresh.md. It is HTTPS when the metrics are.
refresh:
  enabled: false
  port: 8083
  # Required with enabled: a Secret in the release's namespace, and its key that holds the bearer token.
  tokenSecret:
    name: ""
    key: token
# For each name, one more Deployment serves the ExternalSecrets labelled inlay.dev/shard=<name>. The main one serves the rest.
shards: []

rbac:
  create: true
  # Let the controller request ServiceAccount tokens, for stores with a serviceAccountRef.
  serviceAccountTokens: true
  # Let the controller read Flux sources, for sops stores with source.flux.
  fluxSources: true
  # Let the controller patch namespaces, to remove the finalizers that External Secrets Operator put on them.
  releaseNamespaceFinalizers: true
  # Add ExternalSecrets, PushSecrets, SecretStores and generators to Kubernetes' view, edit and admin roles.
  aggregateToDefaultRoles: true
  extraRules: []

serviceAccount:
  create: true
  name: ""
  annotations: {}

replicaCount: 1
leaderElection:
  # Always on with more than one replica, and with shards.
  enabled: false
  # The Lease's name. By default, <the Deployment's name>-controller.
  id: ""
podDisruptionBudget:
  enabled: false
  # If it is set, it wins over maxUnavailable.
  minAvailable: null
  maxUnavailable: 1

resources:
  requests:
    cpu: 10m
    memory: 64Mi
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

health:
  port: 8082
metrics:
  port: 8080
  listen:
    secure:
      # Serve HTTPS. With no certificate in certDir, it is self-signed.
      enabled: false
      # A Secret in the release's namespace, which every pod mounts at certDir.
      secretName: ""
      certDir: /etc/tls
      certFile: tls.crt
      keyFile: tls.key
    auth:
      # Serve only the tokens that RBAC allows to get /metrics. It needs secure.enabled.
      enabled: false
  service:
    # Always on with a ServiceMonitor.
    enabled: false
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # Keep a metric's own namespace label, which Prometheus otherwise renames to exported_namespace.
  honorLabels: false
  # For HTTPS. By default, ca.crt of metrics.listen.secure.secretName and the Service's name; with no such Secret, no check.
  tlsConfig: {}

# One NetworkPolicy for all of the release's pods.
networkPolicy:
  enabled: false
  # Rules as in a NetworkPolicy. By default, the metrics, health and refresh ports from anywhere.
  ingress: null
  # With no rule, egress is not limited. Rules must allow DNS, the API server and every store.
  egress: []

# Further manifests, each a map or a string. They are templates.
extraObjects: []

# The controller of Flux's Kustomizations, in a Deployment of its own. Stop kustomize-controller first: see docs/kustomization.md.
# Its pod shares the image, the security contexts, the scheduling, the ports and the monitoring above.
kustomization:
  enabled: false
  # How many Kustomizations are reconciled at once.
  concurrent: 4
  # Apply as this ServiceAccount where a Kustomization names none. Without one, the controller is a cluster administrator.
  defaultServiceAccount: ""
  # Lend the controller's own identity to Kustomizations even under a default ServiceAccount.
  allowAmbientCredentials: false
  noCrossNamespaceRefs: false
  noRemoteBases: false
  # Such as http://notification-controller.flux-system.svc.cluster.local./
  eventsAddr: ""
  # A Secret in the release's namespace, with the age keys of Kustomizations that name none.
  sopsAgeSecret: ""
  # The only Vault servers to which a SOPS file can send a token.
  sopsVaultAddresses: []
  # A ConfigMap in the release's namespace, with the Vault servers at which a ServiceAccount logs in to decrypt.
  sopsVaultConfigMap: ""
  # An unset variable fails a build. {StrictPostBuildSubstitutions: false} makes it empty instead.
  featureGates: {}

  serviceAccount:
    create: true
    name: ""
    annotations: {}
  replicaCount: 1
  leaderElection:
    enabled: false
    id: ""
  podDisruptionBudget:
    enabled: false
    maxUnavailable: 1
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# The controller of StateReconcilers, in a Deployment of its own: see docs/state-reconciler.md. Its pod shares what the Kustomization controller's does.
state:
  enabled: false
  # The resources that it may observe, patch and delete.
  resources: []
  # - apiGroup: ""
  #   resources: [configmaps]
  #   # Only read them, for rules with dryRun.
  #   watchOnly: false
  # How many objects it acts on at once.
  concurrent: 4
  serviceAccount:
    create: true
    name: ""
    annotations: {}
  replicaCount: 1
  leaderElection:
    enabled: false
    id: ""
  podDisruptionBudget:
    enabled: false
    maxUnavailable: 1
  # The container's requests and limits.
  containerResources:
    requests:
      cpu: 10m
      memory: 64Mi
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

prometheusRule:
  enabled: false
  labels: {}
  # How long a fault lasts before its alert fires.
  for: 15m
grafanaDashboard:
  enabled: false
  # The labels by which Grafana's sidecar finds the ConfigMap.
  labels:
    grafana_dashboard: "1"
  annotations: {}

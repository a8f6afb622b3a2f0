# Chart values for the examples' targets. Copies also need replication.enabled and replication.sourceNamespaces, and state-reconciler has values of its own.
nonSecretTargets:
  enabled: true
  resources:
    - apiGroup: example.com
      resources: [oidcclients]
    - apiGroup: helm.toolkit.fluxcd.io
      resources: [helmreleases]
impersonation:
  enabled: true
  serviceAccountNames: [target-writer]

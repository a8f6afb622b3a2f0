# Chart values under which every example runs.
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

# Variables for the Flux Kustomization in shop.yaml, which must be in the same namespace.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: cluster-settings
spec:
  # Short, to show a rotation at once. Each refresh is one read from Vault.
  refreshInterval: 1s
  secretStoreRef: {name: vault}
  dataFrom:
    - extract: {key: cluster/settings}
      # Flux takes only letters, digits and _ in a variable's name.
      rewrite:
        - regexp: {source: "[^A-Za-z0-9]", target: _}
        - transform: {template: "{{ .value | upper }}"}
  target:
    manifest: {apiVersion: v1, kind: ConfigMap}
    template:
      metadata:
        labels:
          # Flux reconciles as soon as a ConfigMap with this label changes.
          reconcile.fluxcd.io/watch: Enabled

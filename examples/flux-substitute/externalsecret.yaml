# Variables for a Flux Kustomization in the same namespace, which names the ConfigMap:
#   spec:
#     postBuild:
#       substituteFrom:
#         - {kind: ConfigMap, name: cluster-settings}
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: cluster-settings
spec:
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

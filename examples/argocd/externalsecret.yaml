# Adds one key to the argocd-cm that Argo CD's installation made. Its other keys and its labels stay.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: oidc-config
  namespace: argocd
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  data:
    - secretKey: clientID
      remoteRef: {key: argocd/oidc, property: clientID}
  target:
    name: argocd-cm
    manifest: {apiVersion: v1, kind: ConfigMap}
    creationPolicy: Merge
    template:
      data:
        # Inlay knows that this key holds YAML, so any ID arrives as it is. The quotes keep one of digits a string.
        # The client secret stays in argocd-secret, where Argo CD looks up the $ reference.
        oidc.config: |
          name: Example
          issuer: https://login.example.com
          clientID: "{{ .clientID }}"
          clientSecret: $oidc.clientSecret

# A values.yaml in the Secret that the HelmRelease's valuesFrom names. This is the way for a password.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: shop-values
spec:
  secretStoreRef: {name: vault}
  data:
    - secretKey: password
      remoteRef: {key: shop/helm, property: password}
  target:
    template:
      metadata:
        labels:
          reconcile.fluxcd.io/watch: Enabled
      data:
        # The values of template.data are plain text, so toJson quotes the password for Helm's YAML parser.
        values.yaml: |
          database:
            password: {{ .password | toJson }}

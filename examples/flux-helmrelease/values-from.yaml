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
        # Inlay knows that this key holds YAML, so any password arrives as it is. The quotes keep one of digits a string.
        values.yaml: |
          database:
            password: "{{ .password }}"

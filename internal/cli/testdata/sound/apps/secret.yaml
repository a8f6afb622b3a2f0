apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: shop-values, namespace: shop}
spec:
  secretStoreRef:
    kind: ClusterSecretStore
    name: vault
  data: [{secretKey: token, remoteRef: {key: token}}]
  target:
    template:
      data:
        shop.yaml: "token: {{ .token }}"
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: web-login, namespace: shop}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  data: [{secretKey: token, remoteRef: {key: token}}]
  dataFrom:
    - sourceRef: {generatorRef: {kind: Password, name: strong}}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: strong, namespace: shop}
spec: {length: 32}

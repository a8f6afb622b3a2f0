# Vault needs the role that vault.yaml shows, with inlay among its bound_service_account_namespaces.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vault-reader
  namespace: inlay
---
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: vault
spec:
  # With no conditions, every namespace could read all that the role can.
  conditions:
    - namespaces: [argocd]
  provider:
    vault:
      server: https://vault.example.com:8200
      path: secret
      auth:
        kubernetes:
          role: reader
          serviceAccountRef:
            name: vault-reader
            namespace: inlay
            audiences: [vault]

# Vault needs a role that admits the ServiceAccount, with a policy such as the one in docs/providers/vault.md:
#   vault write auth/kubernetes/role/reader audience=vault token_policies=reader \
#     bound_service_account_names=vault-reader bound_service_account_namespaces=shop
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vault-reader
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata:
  name: vault
spec:
  provider:
    vault:
      server: https://vault.example.com:8200
      path: secret
      auth:
        kubernetes:
          role: reader
          serviceAccountRef:
            name: vault-reader
            audiences: [vault]

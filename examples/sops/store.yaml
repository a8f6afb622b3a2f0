# publish.sh makes the Secret and the ConfigMap.
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata:
  name: sops
spec:
  provider:
    sops:
      keysRef: {name: sops-keys}
      source:
        configMap: {name: encrypted}

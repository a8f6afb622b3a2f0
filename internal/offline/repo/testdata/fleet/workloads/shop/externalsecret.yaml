apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: ${APP}-db
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: fleet}
  data:
    - secretKey: password
      remoteRef: {key: db.yaml, property: DB_PASSWORD}
  target:
    template:
      data:
        url: postgres://${APP}:{{ .password }}@${HOST}

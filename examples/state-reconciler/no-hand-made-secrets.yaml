# Reports the Secrets in shop that neither Inlay, Helm nor Kubernetes writes. Remove dryRun to delete them.
# A Secret that holds a SecretStore's credentials is among them: add a branch for its name.
apiVersion: datapio.co/v1
kind: StateReconciler
metadata:
  name: no-hand-made-secrets
spec:
  observe:
    apiVersion: v1
    kind: Secret
    namespaces: [shop]
  match:
    oneOf:
      - field: type
        where: [$in, [helm.sh/release.v1, kubernetes.io/service-account-token, inlay.dev/generator-output]]
      - cel: object.metadata.?labels[?"reconcile.external-secrets.io/managed"].hasValue()
      - cel: object.metadata.?annotations[?"inlay.dev/replica-of"].hasValue()
  reconcile:
    deleteExtras: true
  dryRun: true

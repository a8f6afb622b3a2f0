# Reports the Secrets in shop that no ExternalSecret writes. Remove dryRun to delete them.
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
        where: [$in, [helm.sh/release.v1, kubernetes.io/service-account-token]]
      - cel: object.metadata.?labels[?"reconcile.external-secrets.io/managed"].hasValue()
  reconcile:
    deleteExtras: true
  dryRun: true

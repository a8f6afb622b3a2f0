# Asks a service of yours about each ServiceAccount in shop that mounts its token on purpose.
apiVersion: datapio.co/v1
kind: StateReconciler
metadata:
  name: mounted-tokens
spec:
  observe:
    apiVersion: v1
    kind: ServiceAccount
    namespaces: [shop]
  match:
    field: automountServiceAccountToken
    where: [$eq, false]
  reconcile:
    webhook: https://policy.example.com/service-accounts
    timeout: 5s
  maxDeletions: 5

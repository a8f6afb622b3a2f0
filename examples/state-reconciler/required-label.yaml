# Gives a team label to every ConfigMap in shop that has none. A field pattern would let a missing label pass.
apiVersion: datapio.co/v1
kind: StateReconciler
metadata:
  name: required-label
spec:
  observe:
    apiVersion: v1
    kind: ConfigMap
    namespaces: [shop]
  match:
    cel: object.metadata.?labels.?team.hasValue()
  reconcile:
    patch:
      metadata:
        labels:
          team: unassigned

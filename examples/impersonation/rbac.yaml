apiVersion: v1
kind: ServiceAccount
metadata:
  name: target-writer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: target-writer
rules:
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [example.com]
    resources: [oidcclients]
    verbs: [get, create, patch, delete]
  # For creationPolicy Owner, on API servers with OwnerReferencesPermissionEnforcement, such as OpenShift's.
  - apiGroups: [external-secrets.io]
    resources: [externalsecrets/finalizers]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: target-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: target-writer}
subjects:
  - {kind: ServiceAccount, name: target-writer}

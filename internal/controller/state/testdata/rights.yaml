# The controller may not see ResourceQuotas, may only read LimitRanges, and may list but not watch PodTemplates.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: state}
rules:
  - {apiGroups: [datapio.co], resources: [statereconcilers], verbs: [get, list, watch]}
  - {apiGroups: [datapio.co], resources: [statereconcilers/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [""], resources: [limitranges], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [list, delete]}
  - apiGroups: ["", apps, scheduling.k8s.io, apiextensions.k8s.io, example.com, late.example.com]
    resources: [configmaps, secrets, serviceaccounts, namespaces, deployments, priorityclasses, widgets, persistentvolumeclaims, customresourcedefinitions]
    verbs: [get, list, watch, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: state}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: state}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: state}]
---
apiVersion: v1
kind: Namespace
metadata: {name: inlay}

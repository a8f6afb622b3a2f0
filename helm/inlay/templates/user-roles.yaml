{{- if and .Values.rbac.create .Values.rbac.aggregateToDefaultRoles (not .Values.scopedNamespace) }}
{{- /* Kubernetes adds view to edit, and edit to admin. */}}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s-%s" (include "inlay.fullname" $) $role | quote }}
  labels:
    {{- $aggregate := dict (printf "rbac.authorization.k8s.io/aggregate-to-%s" $role) "true" }}
    {{- include "inlay.labels" (dict "root" $ "component" "user-roles" "extraLabels" $aggregate) | nindent 4 }}
rules:
  - apiGroups: [external-secrets.io]
    resources: [externalsecrets, pushsecrets, secretstores]
    verbs: {{ toJson $verbs }}
  - apiGroups: [generators.external-secrets.io]
    resources: {{ include "inlay.generators" $ }}
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}

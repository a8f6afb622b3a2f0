{{/* A workload's roles and bindings. */}}
{{- define "inlay.rbac" -}}
{{- if .rules }}
{{ include "inlay.grant" (dict "workload" . "name" .name "namespace" .root.Values.scopedNamespace "rules" .rules) }}
{{- end }}
{{- /* A shard has no rules, and the main ServiceAccount. With scopedNamespace, releases of one name may be in many namespaces. */}}
{{- if and .rules (include "inlay.secure" .root | fromJson).auth }}
{{ include "inlay.grant" (dict "workload" . "name" (printf "%s-reviews-%s" .name .root.Release.Namespace) "namespace" "" "rules" (include "inlay.reviewRules" . | fromYamlArray)) }}
{{- end }}
{{- $rules := .ownNamespaceRules }}
{{- if .lease }}
{{- $rules = concat $rules (include "inlay.leaderElectionRules" . | fromYamlArray) }}
{{- end }}
{{- if $rules }}
{{ include "inlay.grant" (dict "workload" . "name" (printf "%s-own-namespace" .name) "namespace" .root.Release.Namespace "rules" $rules) }}
{{- end }}
{{- end }}

{{/* RBAC cannot limit create to a name. */}}
{{- define "inlay.leaderElectionRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [{{ quote .lease }}]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{/* A role and its binding to a workload. Takes workload, name, rules and namespace, which is empty for the whole cluster. */}}
{{- define "inlay.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "inlay.labels" .workload | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ quote .workload.serviceAccountName }}
    namespace: {{ quote .workload.root.Release.Namespace }}
{{- end }}

{{/*
One `inlay controller` process, with its own identity and rights. Takes:
  root               the chart's context
  component, name    its label, and the name of its objects
  settings           the values for its pod, laid out as the top level of values.yaml
  flags              its own flags, as a map from name to value
  rules              its rights in the namespaces that it serves, and beyond them
  ownNamespaceRules  its rights in the release's namespace
*/}}
{{- define "inlay.workload" -}}
{{- $account := .settings.serviceAccount }}
{{- if not (or $account.create $account.name) }}
{{- fail "serviceAccount.name is needed when serviceAccount.create is false" }}
{{- end }}
{{- $_ := set . "serviceAccountName" ($account.name | default .name) }}
{{- if or .settings.leaderElection.enabled (gt (int .settings.replicaCount) 1) }}
{{- $_ := set . "lease" (.settings.leaderElection.id | default (printf "%s-controller" .name)) }}
{{- end }}

{{- if $account.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "inlay.metadata" . | nindent 2 }}
  {{- with $account.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .root.Values.rbac.create }}
{{ include "inlay.rbac" . }}
{{- end }}
{{ include "inlay.deployment" . }}
{{- if .settings.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "inlay.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ toJson .settings.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "inlay.selector" . | nindent 6 }}
{{- end }}
{{ include "inlay.monitoring" . }}
{{- end }}

{{- /* Prometheus gets an identity that can do nothing else: the controller's would let it read every Secret. */}}
{{- if and (include "inlay.secure" . | fromJson).auth .Values.serviceMonitor.enabled }}
{{- $name := include "inlay.metricsReader" . }}
{{- $reader := dict "root" . "component" "monitoring" "name" $name "serviceAccountName" $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "inlay.metadata" $reader | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- include "inlay.metadata" $reader | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ quote $name }}
{{- if .Values.rbac.create }}
{{- $rules := list (dict "nonResourceURLs" (list "/metrics") "verbs" (list "get")) }}
{{ include "inlay.grant" (dict "workload" $reader "name" (printf "%s-%s" $name .Release.Namespace) "namespace" "" "rules" $rules) }}
{{- end }}
{{- end }}

{{/* A workload's metrics Service and ServiceMonitor. */}}
{{- define "inlay.monitoring" -}}
{{- $values := .root.Values }}
{{- $service := printf "%s-metrics" (trunc 55 .name) }}
{{- $secure := include "inlay.secure" .root | fromJson }}
{{- if or $values.metrics.service.enabled $values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "inlay.metadata" (dict "root" .root "component" .component "name" $service) | nindent 2 }}
spec:
  selector:
    {{- include "inlay.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int $values.metrics.port }}, targetPort: metrics}
{{- end }}
{{- if $values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "inlay.metadata" (dict "root" .root "component" .component "name" .name "extraLabels" $values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "inlay.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ quote $values.serviceMonitor.interval }}
      honorLabels: {{ $values.serviceMonitor.honorLabels }}
      {{- if $secure.enabled }}
      scheme: https
      {{- if $values.serviceMonitor.tlsConfig }}
      tlsConfig: {{ toJson $values.serviceMonitor.tlsConfig }}
      {{- else if $secure.secretName }}
      tlsConfig:
        serverName: {{ printf "%s.%s.svc" $service .root.Release.Namespace | quote }}
        ca:
          secret: {name: {{ quote $secure.secretName }}, key: ca.crt}
      {{- else }}
      # Each pod signs a certificate of its own as it starts.
      tlsConfig: {insecureSkipVerify: true}
      {{- end }}
      {{- end }}
      {{- if $secure.auth }}
      authorization:
        type: Bearer
        credentials: {name: {{ include "inlay.metricsReader" .root | quote }}, key: token}
      {{- end }}
{{- end }}
{{- end }}

{{/* A file of queries, with NAMESPACE replaced by the label under which Prometheus keeps an object's namespace. Takes root and file. */}}
{{- define "inlay.queries" -}}
{{ .root.Files.Get .file | replace "NAMESPACE" (ternary "namespace" "exported_namespace" .root.Values.serviceMonitor.honorLabels) | trim }}
{{- end }}

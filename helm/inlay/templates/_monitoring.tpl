{{/* A workload's metrics Service and ServiceMonitor. */}}
{{- define "inlay.monitoring" -}}
{{- $values := .root.Values }}
{{- if or $values.metrics.service.enabled $values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "inlay.metadata" (dict "root" .root "component" .component "name" (printf "%s-metrics" (trunc 55 .name))) | nindent 2 }}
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
{{- end }}
{{- end }}

{{/* A file of queries, with NAMESPACE replaced by the label under which Prometheus keeps an object's namespace. Takes root and file. */}}
{{- define "inlay.queries" -}}
{{ .root.Files.Get .file | replace "NAMESPACE" (ternary "namespace" "exported_namespace" .root.Values.serviceMonitor.honorLabels) | trim }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "inlay.metadata" (dict "root" . "component" "monitoring" "name" (include "inlay.fullname" .) "extraLabels" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- include "inlay.queries" (dict "root" . "file" "files/alerts.yaml") | replace "WAIT" .Values.prometheusRule.for | nindent 2 }}
{{- end }}

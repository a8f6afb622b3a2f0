{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "inlay.metadata" (dict "root" . "component" "monitoring" "name" (printf "%s-dashboard" (include "inlay.fullname" .)) "extraLabels" .Values.grafanaDashboard.labels) | nindent 2 }}
  annotations: {{ toJson (.Values.grafanaDashboard.annotations | default dict) }}
data:
  inlay.json: {{ include "inlay.queries" (dict "root" . "file" "files/dashboard.yaml") | fromYaml | toJson | quote }}
{{- end }}

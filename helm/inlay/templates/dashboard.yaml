{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "inlay.metadata" (dict "root" . "component" "monitoring" "name" (printf "%s-dashboard" (include "inlay.fullname" .)) "extraLabels" .Values.grafanaDashboard.labels) | nindent 2 }}
  annotations: {{ include "inlay.textMap" .Values.grafanaDashboard.annotations }}
data:
  inlay.json: {{ include "inlay.queries" (dict "root" . "file" "files/dashboard.yaml") | fromYaml | toJson | quote }}
{{- end }}

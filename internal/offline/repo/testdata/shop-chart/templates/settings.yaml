apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "shop.labels" . | nindent 4 }}
data:
  values: {{ toJson .Values | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  {{- (.Files.Glob "*.txt").AsConfig | nindent 2 }}

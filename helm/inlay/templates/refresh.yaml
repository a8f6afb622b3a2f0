{{- $refresh := .Values.refresh | default dict }}
{{- if $refresh.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "inlay.metadata" (dict "root" . "component" "refresh" "name" (printf "%s-refresh" (include "inlay.fullname" . | trunc 55))) | nindent 2 }}
spec:
  {{- /* Any pod that gets a notification passes it on to every shard. */}}
  selector:
    {{- include "inlay.selector" (dict "root" . "component" "controller") | nindent 4 }}
  ports:
    - {name: refresh, port: {{ include "inlay.refreshPort" . }}, targetPort: refresh}
{{- end }}

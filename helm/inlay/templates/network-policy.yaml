{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "inlay.metadata" (dict "root" . "component" "network" "name" (include "inlay.fullname" .)) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- omit (include "inlay.selector" (dict "root" . "component" "") | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 6 }}
  {{- /* The chart cannot know where the stores and the API server are, so only the user's rules limit egress. */}}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- if kindIs "slice" $policy.ingress }}
  ingress: {{ toJson $policy.ingress }}
  {{- else }}
  ingress:
    - ports:
        - {protocol: TCP, port: {{ int .Values.metrics.port }}}
        - {protocol: TCP, port: {{ int .Values.health.port }}}
  {{- end }}
  {{- with $policy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}

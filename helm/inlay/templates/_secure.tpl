{{/* metrics.listen as one flat map, in JSON. It is empty without TLS. An upgrade with --reuse-values may bring no defaults. */}}
{{- define "inlay.secure" -}}
{{- $secure := ((.Values.metrics.listen).secure) | default dict }}
{{- $auth := not (empty ((.Values.metrics.listen).auth).enabled) }}
{{- if $secure.enabled }}
{{- merge (dict "auth" $auth) $secure (dict "certDir" "/etc/tls") | toJson }}
{{- else if or $auth $secure.secretName }}
{{- fail "metrics.listen.auth.enabled and metrics.listen.secure.secretName need metrics.listen.secure.enabled" }}
{{- else -}}
{}
{{- end }}
{{- end }}

{{/* Reviews are cluster-scoped, whatever namespace is served. */}}
{{- define "inlay.reviewRules" -}}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}

{{/* The ServiceAccount as which Prometheus scrapes, and the Secret with its token. */}}
{{- define "inlay.metricsReader" -}}
{{ include "inlay.fullname" . }}-metrics-reader
{{- end }}

{{/* An upgrade with --reuse-values brings no default. */}}
{{- define "inlay.refreshPort" -}}
{{ .Values.refresh.port | default 8083 | int }}
{{- end }}

{{/* The ConfigMap through which notifications reach every shard. RBAC cannot limit create to a name. */}}
{{- define "inlay.refresh.ownNamespaceRules" -}}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, watch, update], resourceNames: [inlay-refresh]}
{{- end }}

{{/* The rights of the state controller. */}}
{{- define "inlay.state.rules" -}}
- {apiGroups: [datapio.co], resources: [statereconcilers], verbs: [get, list, watch]}
- {apiGroups: [datapio.co], resources: [statereconcilers/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- range .Values.state.resources }}
- apiGroups: [{{ quote .apiGroup }}]
  resources: {{ toJson .resources }}
  verbs: [get, list, watch{{ if not .watchOnly }}, patch, delete{{ end }}]
{{- end }}
{{- end }}

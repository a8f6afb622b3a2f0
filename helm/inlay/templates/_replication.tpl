{{/* The rights that the replication controller needs beyond those of the externalsecret controller. */}}
{{- define "inlay.replication.rules" -}}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, update, delete]}
{{- end }}

{{/* The same for the rollout controller. */}}
{{- define "inlay.rollout.rules" -}}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list, patch]}
{{- if .Values.rollout.reloaderAnnotations }}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, patch]}
{{- end }}
{{- end }}

{{/* Its records of what it has seen are ConfigMaps, one for each namespace. */}}
{{- define "inlay.rollout.ownNamespaceRules" -}}
- {apiGroups: [""], resources: [configmaps], verbs: [get, create, update, delete]}
{{- end }}

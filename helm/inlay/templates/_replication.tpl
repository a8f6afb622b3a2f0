{{/* The rights that the replication controller needs beyond those of the externalsecret controller. */}}
{{- define "inlay.replication.rules" -}}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [create, update, delete]}
{{- end }}

{{/* The same for the rollout controller. */}}
{{- define "inlay.rollout.rules" -}}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch, patch]}
{{- end }}

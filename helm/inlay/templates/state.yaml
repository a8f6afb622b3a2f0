{{- if (.Values.state).enabled }}
{{- if .Values.scopedNamespace }}
{{- fail "state.enabled cannot be used with scopedNamespace: StateReconcilers are cluster-scoped" }}
{{- end }}
{{- include "inlay.separateWorkload" (dict
  "root" .
  "component" "state"
  "resources" .Values.state.containerResources
  "flags" (dict)
  "rules" (include "inlay.state.rules" . | fromYamlArray)
  "ownNamespaceRules" list) }}
{{- end }}

{{- /* Helm never upgrades what is in a chart's crds folder. The files are data, since their descriptions hold braces. */}}
{{- if .Values.installCRDs }}
{{- $files := ternary "*" "*external-secrets.io_*" (not (empty (.Values.state).enabled)) }}
{{- range $path, $_ := .Files.Glob (printf "files/crds/%s.yaml" $files) }}
{{- $text := $.Files.Get $path }}
{{- if $.Values.crdsWithESODefaults }}
{{- $text = replace "\n#eso " "\n" $text }}
{{- end }}
{{- $crd := fromYaml $text }}
{{- /* Deleting a CRD would delete every ExternalSecret, and with them the targets that they own. */}}
{{- $_ := merge $crd.metadata (dict
  "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false")
  "labels" (include "inlay.labels" (dict "root" $ "component" "crds") | fromYaml)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}

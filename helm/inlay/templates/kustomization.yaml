{{- $own := .Values.kustomization }}
{{- if $own.enabled }}

{{- $gates := list }}
{{- range $gate, $on := $own.featureGates }}
{{- $gates = append $gates (printf "%s=%t" $gate $on) }}
{{- end }}

{{- $name := printf "%s-kustomization" (include "inlay.fullname" . | trunc 49 | trimSuffix "-") }}
{{- if eq ($own.serviceAccount.name | default $name) (.Values.serviceAccount.name | default (include "inlay.fullname" .)) }}
{{- fail "kustomization.serviceAccount.name must differ from serviceAccount.name: it has far broader rights" }}
{{- end }}

{{- /* Where and how the pod runs is shared. What gives it an identity is not. */}}
{{- $settings := pick .Values "podSecurityContext" "securityContext" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
{{- range $key, $value := $own }}{{ $_ := set $settings $key $value }}{{ end }}

{{- include "inlay.workload" (dict
  "root" .
  "component" "kustomization"
  "name" $name
  "settings" $settings
  "flags" (dict
    "controllers" "kustomization"
    "concurrent" (int $own.concurrent)
    "default-service-account" $own.defaultServiceAccount
    "allow-ambient-credentials" $own.allowAmbientCredentials
    "no-cross-namespace-refs" $own.noCrossNamespaceRefs
    "no-remote-bases" $own.noRemoteBases
    "events-addr" $own.eventsAddr
    "sops-age-secret" $own.sopsAgeSecret
    "sops-vault-addresses" (join "," $own.sopsVaultAddresses)
    "feature-gates" (join "," $gates))
  "rules" (include "inlay.kustomization.rules" . | fromYamlArray)
  "ownNamespaceRules" (include "inlay.kustomization.ownNamespaceRules" . | fromYamlArray)) }}
{{- end }}

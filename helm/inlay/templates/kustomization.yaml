{{- $own := .Values.kustomization }}
{{- if $own.enabled }}

{{- $gates := list }}
{{- range $gate, $on := $own.featureGates }}
{{- $gates = append $gates (printf "%s=%t" $gate $on) }}
{{- end }}

{{- include "inlay.separateWorkload" (dict
  "root" .
  "component" "kustomization"
  "resources" $own.resources
  "flags" (dict
    "default-service-account" $own.defaultServiceAccount
    "allow-ambient-credentials" $own.allowAmbientCredentials
    "no-cross-namespace-refs" $own.noCrossNamespaceRefs
    "no-remote-bases" $own.noRemoteBases
    "events-addr" $own.eventsAddr
    "sops-age-secret" $own.sopsAgeSecret
    "sops-vault-addresses" (join "," $own.sopsVaultAddresses)
    "sops-vault-configmap" $own.sopsVaultConfigMap
    "feature-gates" (join "," $gates))
  "rules" (include "inlay.kustomization.rules" . | fromYamlArray)
  "ownNamespaceRules" (include "inlay.kustomization.ownNamespaceRules" . | fromYamlArray)) }}
{{- end }}

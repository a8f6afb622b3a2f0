{{- $targets := .Values.nonSecretTargets }}
{{- $impersonation := .Values.impersonation }}
{{- $delimiters := .Values.templateDelimiters }}

{{- if and $targets.resources (not $targets.enabled) }}
{{- fail "nonSecretTargets.resources needs nonSecretTargets.enabled" }}
{{- end }}
{{- if and (or $impersonation.defaultServiceAccount $impersonation.serviceAccountNames) (not $impersonation.enabled) }}
{{- fail "impersonation.defaultServiceAccount and impersonation.serviceAccountNames need impersonation.enabled" }}
{{- end }}
{{- if ne (empty $delimiters.left) (empty $delimiters.right) }}
{{- fail "templateDelimiters needs both left and right" }}
{{- end }}

{{- $flags := dict
  "controllers" "externalsecret"
  "controller-class" .Values.controllerClass
  "concurrent" (int .Values.concurrent)
  "store-requeue-interval" .Values.storeRequeueInterval
  "template-left-delimiter" $delimiters.left
  "template-right-delimiter" $delimiters.right
  "enable-cluster-external-secret-reconciler" (ternary "" "false" .Values.clusterExternalSecrets)
  "allow-ambient-credentials" .Values.allowAmbientCredentials
  "webhook-allowed-hosts" (join "," .Values.webhookAllowedHosts)
  "default-service-account" $impersonation.defaultServiceAccount }}
{{- if $targets.enabled }}
{{- $flags = merge $flags (dict
  "unsafe-allow-non-secret-targets" true
  "disable-non-secret-target-warnings" (not $targets.warnings)
  "allowed-target-kinds" (join "," $targets.allowedKinds)) }}
{{- end }}

{{- include "inlay.workload" (dict
  "root" .
  "component" "controller"
  "name" (include "inlay.fullname" .)
  "settings" .Values
  "flags" $flags
  "rules" (concat (include "inlay.externalsecret.rules" . | fromYamlArray) (.Values.rbac.extraRules | default list))
  "ownNamespaceRules" (include "inlay.externalsecret.ownNamespaceRules" . | fromYamlArray)) }}

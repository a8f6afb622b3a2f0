{{- $targets := .Values.nonSecretTargets }}
{{- $impersonation := .Values.impersonation }}
{{- $delimiters := .Values.templateDelimiters }}
{{- /* An upgrade with --reuse-values brings none of the defaults that its release lacks. */}}
{{- $rollout := .Values.rollout | default dict }}
{{- $replication := .Values.replication | default dict }}

{{- if and $targets.resources (not $targets.enabled) }}
{{- fail "nonSecretTargets.resources needs nonSecretTargets.enabled" }}
{{- end }}
{{- if and (or $impersonation.defaultServiceAccount $impersonation.serviceAccountNames) (not $impersonation.enabled) }}
{{- fail "impersonation.defaultServiceAccount and impersonation.serviceAccountNames need impersonation.enabled" }}
{{- end }}
{{- if ne (empty $delimiters.left) (empty $delimiters.right) }}
{{- fail "templateDelimiters needs both left and right" }}
{{- end }}
{{- if and $rollout.reloaderAnnotations (not $rollout.enabled) }}
{{- fail "rollout.reloaderAnnotations needs rollout.enabled" }}
{{- end }}
{{- if and $replication.enabled .Values.scopedNamespace }}
{{- fail "replication.enabled copies between namespaces, so it cannot be used with scopedNamespace" }}
{{- end }}
{{- if and .Values.requireControllerClass (has .Values.controllerClass (list "" "default")) }}
{{- fail "requireControllerClass needs a controllerClass of Inlay's own, such as inlay" }}
{{- end }}
{{- if and .Values.requireControllerClass .Values.installCRDs (not .Values.crdsWithESODefaults) }}
{{- fail "requireControllerClass is for running beside External Secrets Operator, which writes nothing without crdsWithESODefaults" }}
{{- end }}
{{- $sources := $replication.sourceNamespaces | default list }}
{{- if and $replication.enabled (not $sources) }}
{{- fail `replication.enabled needs replication.sourceNamespaces: list the namespaces whose objects may be copied, or give ["*"] to let every namespace write into all others` }}
{{- end }}
{{- if and (has "*" $sources) (without $sources "*") }}
{{- fail `replication.sourceNamespaces takes either names or ["*"], not both` }}
{{- end }}

{{- $flags := dict
  "controller-class" .Values.controllerClass
  "require-controller-class" (not (empty .Values.requireControllerClass))
  "enable-push-secret-reconciler" (ternary "false" "" (eq (toString .Values.processPushSecret) "false"))
  "enable-cluster-push-secret-reconciler" (ternary "false" "" (eq (toString .Values.processClusterPushSecret) "false"))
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

{{- $controllers := list "externalsecret" }}
{{- $mainFlags := dict "reloader-annotations" $rollout.reloaderAnnotations }}
{{- $rules := include "inlay.externalsecret.rules" . | fromYamlArray }}
{{- $ownNamespaceRules := include "inlay.externalsecret.ownNamespaceRules" . | fromYamlArray }}
{{- if $rollout.enabled }}
{{- $ownNamespaceRules = concat $ownNamespaceRules (include "inlay.rollout.ownNamespaceRules" . | fromYamlArray) }}
{{- $controllers = append $controllers "rollout" }}
{{- $rules = concat $rules (include "inlay.rollout.rules" . | fromYamlArray) }}
{{- end }}
{{- if $replication.enabled }}
{{- $controllers = append $controllers "replication" }}
{{- $rules = concat $rules (include "inlay.replication.rules" . | fromYamlArray) }}
{{- $mainFlags = merge $mainFlags (dict "replication-source-namespaces" (join "," (without $sources "*")) "replicate-token-secrets" $replication.tokenSecrets) }}
{{- end }}
{{- with .Values.shards }}
{{- $_ := set $mainFlags "watch-label-selector" (printf "inlay.dev/shard notin (%s)" (join "," .)) }}
{{- end }}

{{- include "inlay.workload" (dict
  "root" .
  "component" "controller"
  "name" (include "inlay.fullname" .)
  "settings" .Values
  "elects" (not (empty .Values.shards))
  "flags" (merge (dict "controllers" (join "," $controllers)) $mainFlags $flags)
  "rules" (concat $rules (.Values.rbac.extraRules | default list))
  "ownNamespaceRules" $ownNamespaceRules) }}

{{- range .Values.shards }}
{{ include "inlay.shard" (dict "root" $ "shard" . "flags" $flags) }}
{{- end }}

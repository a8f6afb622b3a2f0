{{/* One more externalsecret controller, with the main one's ServiceAccount, pod and flags. Takes root, shard and flags. */}}
{{- define "inlay.shard" -}}
{{- $values := .root.Values }}
{{- $fullname := include "inlay.fullname" .root }}
{{- $settings := omit $values "serviceAccount" "leaderElection" }}
{{- $_ := set $settings "serviceAccount" (dict "create" false "name" ($values.serviceAccount.name | default $fullname)) }}
{{- $_ := set $settings "leaderElection" (dict "enabled" true) }}
{{- with $values.leaderElection.id }}
{{- $_ := set $settings.leaderElection "id" (printf "%s-shard-%s" . $.shard) }}
{{- end }}
{{- /* The shard's name must survive in that of its metrics Service, which keeps 55 characters. */}}
{{- include "inlay.workload" (dict
  "root" .root
  "component" (printf "shard-%s" .shard)
  "name" (printf "%s-shard-%s" ($fullname | trunc (sub 48 (len .shard) | int) | trimSuffix "-") .shard)
  "settings" $settings
  "flags" (merge (dict "controllers" "externalsecret" "watch-label-selector" (printf "inlay.dev/shard=%s" .shard)) .flags)
  "rules" list
  "ownNamespaceRules" list) }}
{{- end }}

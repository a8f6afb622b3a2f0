{{/*
One `inlay controller` process, with its own identity and rights. Takes:
  root               the chart's context
  component, name    its label, and the name of its objects
  settings           the values for its pod, laid out as the top level of values.yaml
  elects             whether it holds a lease even where the settings ask for none
  flags              its own flags, as a map from name to value
  rules              its rights in the namespaces that it serves, and beyond them
  ownNamespaceRules  its rights in the release's namespace
*/}}
{{- define "inlay.workload" -}}
{{- $account := .settings.serviceAccount }}
{{- if not (or $account.create $account.name) }}
{{- fail "serviceAccount.name is needed when serviceAccount.create is false" }}
{{- end }}
{{- $_ := set . "serviceAccountName" ($account.name | default .name) }}
{{- if or .elects .settings.leaderElection.enabled (gt (int .settings.replicaCount) 1) }}
{{- $_ := set . "lease" (.settings.leaderElection.id | default (printf "%s-controller" .name)) }}
{{- end }}

{{- if $account.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "inlay.metadata" . | nindent 2 }}
  {{- with $account.annotations }}
  annotations:
    {{- include "inlay.textMap" . | fromJson | toYaml | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .root.Values.rbac.create }}
{{ include "inlay.rbac" . }}
{{- end }}
{{ include "inlay.deployment" . }}
{{- if .settings.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "inlay.metadata" . | nindent 2 }}
spec:
  {{- with .settings.podDisruptionBudget }}
  {{- if not (kindIs "invalid" .minAvailable) }}
  minAvailable: {{ toJson .minAvailable }}
  {{- else if not (kindIs "invalid" .maxUnavailable) }}
  maxUnavailable: {{ toJson .maxUnavailable }}
  {{- else }}
  {{- fail "podDisruptionBudget needs minAvailable or maxUnavailable" }}
  {{- end }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "inlay.selector" . | nindent 6 }}
{{- end }}
{{ include "inlay.monitoring" . }}
{{- end }}

{{/*
The workload of a controller with broad rights, which shares its identity with no other.
Takes root, flags, rules, ownNamespaceRules and component, which also names the controller and its values, and the container's resources.
*/}}
{{- define "inlay.separateWorkload" -}}
{{- $values := .root.Values }}
{{- $own := get $values .component }}
{{- $account := $own.serviceAccount.name | default (include "inlay.separateName" .) }}
{{- if eq $account ($values.serviceAccount.name | default (include "inlay.fullname" .root)) }}
{{- fail (printf "%s.serviceAccount.name must differ from serviceAccount.name: it has far broader rights" .component) }}
{{- end }}
{{- range $other := without (list "kustomization" "state") .component }}
{{- $theirs := get $values $other | default dict }}
{{- if and $theirs.enabled (eq $account ($theirs.serviceAccount.name | default (include "inlay.separateName" (dict "root" $.root "component" $other)))) }}
{{- fail "kustomization.serviceAccount.name and state.serviceAccount.name must differ: each would get the other's rights" }}
{{- end }}
{{- end }}

{{- /* Where and how the pod runs is shared. What gives it an identity is not. */}}
{{- $settings := pick $values "podSecurityContext" "securityContext" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
{{- range $key, $value := $own }}{{ $_ := set $settings $key $value }}{{ end }}
{{- $_ := set . "settings" (set $settings "resources" .resources) }}
{{- $_ := set . "name" (include "inlay.separateName" .) }}
{{- $_ := set . "flags" (merge (dict "controllers" .component "concurrent" (int $own.concurrent)) .flags) }}
{{- include "inlay.workload" . }}
{{- end }}

{{/* A workload's arguments. A flag whose value is empty, false or 0 is left out. */}}
{{- define "inlay.args" -}}
{{- $values := .root.Values }}
{{- $secure := include "inlay.secure" .root | fromJson }}
{{- $shared := dict
  "namespace" $values.scopedNamespace
  "loglevel" $values.logLevel
  "client-qps" $values.client.qps
  "client-burst" (int $values.client.burst)
  "metrics-addr" (printf ":%d" (int $values.metrics.port))
  "metrics-secure" $secure.enabled
  "metrics-auth" $secure.auth
  "metrics-cert-dir" $secure.certDir
  "metrics-cert-name" $secure.certFile
  "metrics-key-name" $secure.keyFile
  "live-addr" (printf ":%d" (int $values.health.port))
  "enable-leader-election" (not (empty .lease))
  "leader-election-id" .lease -}}
- controller
{{- range $flag, $value := merge (dict) .flags $shared }}
{{- if $value }}
{{- /* The kubelet expands $(NAME) in arguments, and reads $$ as $. */}}
- {{ kindIs "bool" $value | ternary (printf "--%s" $flag) (printf "--%s=%v" $flag $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- range .settings.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "inlay.deployment" -}}
{{- $values := .root.Values }}
{{- $secure := include "inlay.secure" .root | fromJson }}
{{- $volumes := .settings.extraVolumes | default list }}
{{- $mounts := .settings.extraVolumeMounts | default list }}
{{- with $secure.secretName }}
{{- $volumes = append $volumes (dict "name" "metrics-tls" "secret" (dict "secretName" .)) }}
{{- $mounts = append $mounts (dict "name" "metrics-tls" "mountPath" $secure.certDir "readOnly" true) }}
{{- end }}
{{- $tokenFile := get .flags "refresh-token-file" }}
{{- if $tokenFile }}
{{- $token := $values.refresh.tokenSecret }}
{{- $items := list (dict "key" ($token.key | default "token") "path" (base $tokenFile)) }}
{{- $volumes = append $volumes (dict "name" "refresh-token" "secret" (dict "secretName" $token.name "items" $items)) }}
{{- $mounts = append $mounts (dict "name" "refresh-token" "mountPath" (dir $tokenFile) "readOnly" true) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "inlay.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .settings.replicaCount }}
  {{- if not .lease }}
  # With no leader election, an upgrade stops the old pod first.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels:
      {{- include "inlay.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "inlay.labels" (dict "root" .root "component" .component "extraLabels" .settings.podLabels) | nindent 8 }}
      {{- with .settings.podAnnotations }}
      annotations:
        {{- include "inlay.textMap" . | fromJson | toYaml | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote .serviceAccountName }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- range $field, $value := dict
        "imagePullSecrets" $values.imagePullSecrets
        "securityContext" .settings.podSecurityContext
        "nodeSelector" (include "inlay.textMap" .settings.nodeSelector | fromJson)
        "tolerations" .settings.tolerations
        "affinity" .settings.affinity
        "topologySpreadConstraints" .settings.topologySpreadConstraints
        "priorityClassName" .settings.priorityClassName
        "volumes" $volumes }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: inlay
          image: {{ include "inlay.image" .root | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args:
            {{- include "inlay.args" . | nindent 12 }}
          env:
            - name: RUNTIME_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            {{- range .settings.extraEnv }}
            {{- $variable := deepCopy . }}
            {{- if not (kindIs "invalid" .value) }}{{ $_ := set $variable "value" (include "inlay.text" .value) }}{{ end }}
            {{- list $variable | toYaml | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ int $values.metrics.port }}}
            - {name: health, containerPort: {{ int $values.health.port }}}
            {{- if $tokenFile }}
            - {name: refresh, containerPort: {{ include "inlay.refreshPort" .root }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
          {{- range $field, $value := dict
            "resources" .settings.resources
            "securityContext" .settings.securityContext
            "volumeMounts" $mounts }}
          {{- if $value }}
          {{- dict $field $value | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
{{- end }}

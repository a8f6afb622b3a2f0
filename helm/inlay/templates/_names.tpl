{{- define "inlay.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "inlay.fullname" -}}
{{- $name := include "inlay.name" . }}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $full | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* The name of the objects of a controller that runs apart. Takes root and component. */}}
{{- define "inlay.separateName" -}}
{{ include "inlay.fullname" .root | trunc 49 | trimSuffix "-" }}-{{ .component }}
{{- end }}

{{/* A scalar as text. Helm reads a whole number in a values file as a float, which would print with an exponent. */}}
{{- define "inlay.text" -}}
{{- if kindIs "float64" . }}
{{- if or (ne . (floor .)) (gt . 9e15) (lt . -9e15) }}{{ fail (printf "the number %v may have lost digits; quote it" .) }}{{ end }}
{{- int64 . }}
{{- else }}{{ . }}{{ end }}
{{- end }}

{{/* A map whose values the API server takes only as text, as JSON. */}}
{{- define "inlay.textMap" -}}
{{- $texts := dict }}
{{- range $key, $value := . }}{{ $_ := set $texts $key (include "inlay.text" $value) }}{{ end }}
{{- toJson $texts }}
{{- end }}

{{- define "inlay.image" -}}
{{- with .Values.image }}
{{- if regexMatch "@|:[-_.A-Za-z0-9]*$" .repository }}
{{- fail "image.repository must have no tag or digest; set image.tag or image.digest" }}
{{- end }}
{{- if and (kindIs "float64" .tag) (lt (int64 .tag) 100) }}
{{- fail "image.tag must be quoted, since YAML reads 2.0 as 2" }}
{{- end }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ include "inlay.text" .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The labels that pick a component's pods. Takes root and component. */}}
{{- define "inlay.selector" -}}
app.kubernetes.io/name: {{ include "inlay.name" .root | quote }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component | quote }}
{{- end }}

{{/* An object's labels. Takes root, component and, optionally, extraLabels. No user's label replaces one of the chart's. */}}
{{- define "inlay.labels" -}}
{{- $labels := deepCopy (.root.Values.commonLabels | default dict) }}
{{- $own := dict
  "app.kubernetes.io/version" .root.Chart.AppVersion
  "app.kubernetes.io/managed-by" .root.Release.Service
  "helm.sh/chart" (printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_.") }}
{{- mergeOverwrite $labels (.extraLabels | default dict) $own (include "inlay.selector" . | fromYaml) | include "inlay.textMap" | fromJson | toYaml }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes name, and what inlay.labels takes. */}}
{{- define "inlay.metadata" -}}
name: {{ .name | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "inlay.labels" . | nindent 2 }}
{{- end }}

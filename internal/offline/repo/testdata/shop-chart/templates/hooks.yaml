{{- range list "pre-install" "test" }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  annotations: {helm.sh/hook: {{ . }}}
spec:
  containers: [{name: hook, image: "registry.test/hook:1"}]
{{- end }}

{{- if .Values.installCRDs }}
{{- range $kind := list "ExternalSecret" "SecretStore" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower $kind }}s.external-secrets.io
  labels: {external-secrets.io/component: controller}
  annotations: {{ toJson $.Values.crds.annotations }}
spec:
  group: external-secrets.io
  scope: Namespaced
  names: {kind: {{ $kind }}, plural: {{ lower $kind }}s}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {namespace: {{ $.Release.Namespace }}, name: previous-webhook, path: /convert}}
  versions:
    {{- range $version := list "v1" "v1alpha1" "v1beta1" }}
    - name: {{ $version }}
      served: {{ eq $version "v1" }}
      storage: {{ eq $version "v1" }}
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              {{- if eq $kind "ExternalSecret" }}
              properties:
                refreshInterval: {type: string, default: 1h}
                target:
                  type: object
                  default: {}
                  properties:
                    creationPolicy: {type: string, default: Owner}
                    deletionPolicy: {type: string, default: Retain}
              {{- end }}
    {{- end }}
{{- end }}
{{- end }}

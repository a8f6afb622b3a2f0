{{/* The rights of the kustomization controller. */}}
{{- define "inlay.kustomization.rules" -}}
{{- if .Values.kustomization.defaultServiceAccount -}}
- {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [get, list, watch, patch]}
- {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations/status], verbs: [patch]}
- {apiGroups: [source.toolkit.fluxcd.io], resources: [gitrepositories, ocirepositories, buckets, externalartifacts], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, impersonate]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
# To see that kustomize-controller is running, and that Flux is being uninstalled.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
{{- if not .Values.scopedNamespace }}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get], resourceNames: [kustomizations.kustomize.toolkit.fluxcd.io]}
{{- end }}
{{- if .Values.rbac.serviceAccountTokens }}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
{{- end }}
{{- else -}}
# A Kustomization that names no ServiceAccount is applied as the controller, and may hold anything.
- {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
{{- if not .Values.scopedNamespace }}
# To create a role, one must hold its rights.
- {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
{{- end }}
{{- end }}

{{- define "inlay.kustomization.ownNamespaceRules" -}}
{{- with .Values.kustomization.sopsAgeSecret }}
- {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [{{ quote . }}]}
{{- end }}
{{- with .Values.kustomization.sopsVaultConfigMap }}
- {apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [{{ quote . }}]}
{{- end }}
{{- end }}

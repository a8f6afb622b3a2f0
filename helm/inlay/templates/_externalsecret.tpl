{{/* The rights of the externalsecret controller, which includes the store controller. */}}
{{- define "inlay.externalsecret.rules" -}}
{{- $targets := .Values.nonSecretTargets }}
{{- $impersonation := .Values.impersonation }}
{{- $writes := not $impersonation.defaultServiceAccount -}}
- {apiGroups: [external-secrets.io], resources: [externalsecrets, secretstores], verbs: [get, list, watch, patch]}
- {apiGroups: [external-secrets.io], resources: [externalsecrets/status, secretstores/status], verbs: [patch, update]}
# Some API servers ask for this right of whoever sets a blocking owner reference.
- {apiGroups: [external-secrets.io], resources: [externalsecrets/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [generators.external-secrets.io], resources: {{ include "inlay.generators" $ }}, verbs: [list, watch]}
{{- if ne (toString .Values.processPushSecret) "false" }}
- {apiGroups: [external-secrets.io], resources: [pushsecrets], verbs: [list, watch, patch]}
- {apiGroups: [external-secrets.io], resources: [pushsecrets/status], verbs: [patch]}
{{- end }}
{{- if not .Values.scopedNamespace }}
- {apiGroups: [generators.external-secrets.io], resources: [clustergenerators], verbs: [list, watch]}
{{- if ne (toString .Values.processPushSecret) "false" }}
# A deleted PushSecret leaves its entries if a parent, whoever serves that, will make another.
- {apiGroups: [external-secrets.io], resources: [clusterpushsecrets], verbs: [list]}
{{- end }}
{{- if and (ne (toString .Values.processClusterPushSecret) "false") (not .Values.requireControllerClass) }}
- {apiGroups: [external-secrets.io], resources: [clusterpushsecrets], verbs: [list, watch]}
- {apiGroups: [external-secrets.io], resources: [clusterpushsecrets/status], verbs: [patch]}
- {apiGroups: [external-secrets.io], resources: [clusterpushsecrets/finalizers], verbs: [update]}
- {apiGroups: [external-secrets.io], resources: [pushsecrets], verbs: [list, watch, create, update, delete]}
{{- end }}
{{- if and .Values.clusterExternalSecrets (not .Values.requireControllerClass) }}
- {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets], verbs: [list, watch, patch]}
- {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets/status], verbs: [patch]}
- {apiGroups: [external-secrets.io], resources: [clusterexternalsecrets/finalizers], verbs: [update]}
- {apiGroups: [external-secrets.io], resources: [externalsecrets], verbs: [create, update, delete]}
{{- if .Values.rbac.releaseNamespaceFinalizers }}
- {apiGroups: [""], resources: [namespaces], verbs: [patch]}
{{- end }}
{{- end }}
- {apiGroups: [external-secrets.io], resources: [clustersecretstores], verbs: [get, list, watch, patch]}
- {apiGroups: [external-secrets.io], resources: [clustersecretstores/status], verbs: [patch]}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
{{- end }}
{{- if .Values.rbac.fluxSources }}
- {apiGroups: [source.toolkit.fluxcd.io], resources: [gitrepositories, ocirepositories, buckets, externalartifacts], verbs: [get, list, watch]}
{{- end }}
{{- if .Values.rbac.serviceAccountTokens }}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
{{- end }}
{{- if $impersonation.enabled }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
  {{- with $impersonation.serviceAccountNames }}
  resourceNames: {{ append . $impersonation.defaultServiceAccount | compact | uniq | toJson }}
  {{- end }}
{{- end }}
{{- if $writes }}
- {apiGroups: [""], resources: [secrets], verbs: [create, update, delete]}
{{- end }}
{{- if $targets.enabled }}
{{- if and $writes (has "ConfigMap" $targets.allowedKinds) }}
- {apiGroups: [""], resources: [configmaps], verbs: [create, update, delete]}
{{- end }}
{{- range $targets.resources }}
- apiGroups: [{{ quote .apiGroup }}]
  resources: {{ toJson .resources }}
  verbs: [list, watch{{ if and $writes (not .watchOnly) }}, get, create, patch, delete{{ end }}]
{{- end }}
{{- end }}
{{- end }}

{{- define "inlay.externalsecret.ownNamespaceRules" -}}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [inlay-fingerprint-key]}
{{- end }}

{{/* The namespaced kinds of generator. */}}
{{- define "inlay.generators" -}}
[acraccesstokens, ecrauthorizationtokens, fakes, gcraccesstokens, githubaccesstokens, passwords, sshkeys, stssessiontokens, uuids, vaultdynamicsecrets, webhooks]
{{- end }}

# What works.
apiVersion: external-secrets.io/v1beta1
kind: ClusterSecretStore
metadata: {name: values}
spec:
  provider:
    fake:
      data:
        - {key: password, value: planted-new}
        - {key: note, value: "planted-note\nplantedkey: x"}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: vault}
spec: {provider: {vault: {server: "https://vault.invalid", auth: {tokenSecretRef: {name: absent, key: token}}}}}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: password}
spec: {secretKeys: [generated]}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: app}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: values}
  data:
    - {secretKey: same, remoteRef: {key: password}}
    - {secretKey: rotated, remoteRef: {key: password}}
    - {secretKey: fresh, remoteRef: {key: password}}
  dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: password}}}]
---
apiVersion: v1
kind: Secret
metadata: {name: app, labels: {reconcile.external-secrets.io/created-by: 681d4a0ad0265d19b46750f5b00fc5b34b830c155fc5af351e695744}}
stringData: {same: planted-new, rotated: planted-old, stale: planted-old, generated: planted-old}
---
# What only the real value shows.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: injected}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: values}
  data: [{secretKey: note, remoteRef: {key: note}}]
  target: {creationPolicy: Merge, template: {templateFrom: [{literal: "note: {{ .note }}\nsalt: a{{ randAlpha 20 }}"}]}}
---
# What stops working.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: pasted}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: values}
  data: [{secretKey: password, remoteRef: {key: password}}]
  target: {creationPolicy: Merge, template: {templateFrom: [{literal: 'pw: {{ printf "%s # a comment" .password }}'}]}}
---
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: sdk}
spec: {provider: {akeyless: {akeylessGWApiURL: home}}}
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: everywhere}
spec:
  namespaces: [one, two]
  externalSecretSpec: {secretStoreRef: {kind: ClusterSecretStore, name: sdk}, dataFrom: [{extract: {key: db}}]}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: certificate}
spec: {secretStoreRefs: [{kind: ClusterSecretStore, name: sdk}], selector: {secret: {name: app}}, data: [{match: {remoteRef: {remoteKey: app}}}]}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: registry}
spec: {dataFrom: [{sourceRef: {generatorRef: {kind: QuayAccessToken, name: quay}}}]}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: future}
spec: {provider: {fake: {data: []}}, unheardOf: planted-setting}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: pushsecret-validate}
webhooks:
  - name: validate.pushsecret.external-secrets.io
    clientConfig: {service: {namespace: default, name: gone}}
    admissionReviewVersions: [v1]
    sideEffects: None
---
# What a flag allows.
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: ambient}
spec: {provider: {vault: {server: "https://vault.invalid", auth: {kubernetes: {role: app}}}}}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: VaultDynamicSecret
metadata: {name: ambient}
spec: {path: database/creds/app, provider: {server: "https://vault.invalid", auth: {kubernetes: {role: app}}}}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: hook}
spec: {provider: {webhook: {url: "https://hook.invalid/{{ .remoteRef.key }}", result: {}}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: settings}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: values}
  data: [{secretKey: password, remoteRef: {key: password}}]
  target: {manifest: {apiVersion: v1, kind: ConfigMap}}

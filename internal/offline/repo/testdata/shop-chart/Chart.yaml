apiVersion: v2
name: shop
version: 1.0.0
appVersion: "1"
kubeVersion: ">=1.30.0"
dependencies:
  - {name: cache, version: 1.0.0, alias: memory, import-values: [shared]}
  - {name: extra, version: 1.0.0, condition: extra.enabled}

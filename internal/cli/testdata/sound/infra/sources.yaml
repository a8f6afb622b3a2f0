apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: shop-chart, namespace: flux-system}
spec:
  interval: 1h
  url: oci://example.com/shop
  ref:
    tag: "1.10"
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: flux-system}
spec: {interval: 1h, url: "https://example.com/charts"}

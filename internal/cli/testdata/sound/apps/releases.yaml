apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: database, namespace: shop}
spec:
  interval: 1h
  chart:
    spec:
      chart: database
      sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}
  values:
        tag: "1.10"
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: shop}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: shop-chart, namespace: flux-system}
  dependsOn:
    - name: database
  valuesFrom:
    - kind: Secret
      name: shop-values
      valuesKey: shop.yaml
    - {kind: ConfigMap, name: overrides, optional: true}

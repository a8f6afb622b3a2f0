apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: shop}
  valuesFrom:
    - {kind: Secret, name: shop-values}
  values:
    replicaCount: 2
    oidc:
      enabled: true

apiVersion: v1
kind: ConfigMap
metadata: {name: cache}
data:
  site: ${SITE}

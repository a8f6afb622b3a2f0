apiVersion: v1
kind: ConfigMap
metadata: {name: about}
data: {title: About}

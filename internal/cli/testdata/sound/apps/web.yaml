apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: ${SIZE}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web
          env: [{name: PORT, value: "8080"}]
          envFrom: [{secretRef: {name: web-login}}]
          resources: {limits: {memory: 64Mi}}
---
apiVersion: example.com/v1
kind: Cache
metadata: {name: web, namespace: shop}
spec:
  size: 3

apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: ${REPLICAS}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: shop:1
          envFrom:
            - secretRef: {name: tokens}
          env:
            - name: URL
              value: https://${HOST}/cart
            - name: LOUD
              value: ${HOST^^}
            - name: DATABASE
              value: postgres://shop:${DB_PASSWORD}@db

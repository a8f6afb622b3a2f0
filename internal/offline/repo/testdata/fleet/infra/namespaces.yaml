---
---
apiVersion: v1
kind: Namespace
metadata:
  name: &name fleet-shop
  labels: {team: *name}
---
# The anchor is defined again.
apiVersion: v1
kind: Namespace
metadata:
  name: &name fleet-blog
  labels: {team: *name}

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tills.shop.test
  annotations: {note: "{{ no template }}"}
spec:
  group: shop.test
  scope: Cluster
  names: {kind: Till, plural: tills}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [name, replicas]
              x-kubernetes-validations: [{rule: self.replicas <= 10}]
              properties:
                name: {type: string}
                replicas: {type: integer, default: 1}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                weights: {type: object, additionalProperties: {type: number}}
                values: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {enabled: {type: boolean}}}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                x: {type: string}

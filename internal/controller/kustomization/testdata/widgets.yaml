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
              properties:
                size: {type: integer}
                colour: {type: string, enum: [red, blue]}
                serial:
                  type: string
                  maxLength: 64
                  x-kubernetes-validations: [{rule: self == oldSelf, messageExpression: "'is fixed at ' + oldSelf"}]
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}

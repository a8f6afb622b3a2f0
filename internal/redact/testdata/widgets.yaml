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
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                lower: {type: string, pattern: '^[a-z]+$'}
                size: {type: string, enum: [small, large]}
                count: {type: integer, maximum: 10}
                enabled: {type: boolean}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                limits: {type: object, additionalProperties: {type: integer, maximum: 10}}
                ruled:
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    - rule: "false"
                      messageExpression: "self.upperAscii() + ' and ' + self.substring(0, 3) + '... are too weak'"

apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                data:
                  type: object
                  additionalProperties: {type: string}
                password: {type: string}
                replicas: {type: integer}
                tier: {type: string, default: standard}
                code: {type: string, pattern: '^[0-9]+$'}
                region:
                  type: string
                  maxLength: 200
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: is immutable}
                quoted:
                  type: string
                  maxLength: 200
                  x-kubernetes-validations:
                    - {rule: self == 'ok', messageExpression: "'bad value ' + self.substring(2).upperAscii()"}
                size:
                  type: integer
                  x-kubernetes-validations:
                    - {rule: self >= oldSelf, message: may only grow}
                zone:
                  type: string
                  maxLength: 200
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: pick another name}
                ref:
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties: {type: string}
                values:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                listeners:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port]
                  items:
                    type: object
                    required: [port]
                    properties:
                      port: {type: integer}
                      token: {type: string}
                      note: {type: string}
                hosts:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      token: {type: string}
                      port: {type: integer, default: 443}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
    - name: v2
      served: true
      storage: false
      subresources: {status: {}}
      schema: *schema
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globals.example.com
spec:
  group: example.com
  scope: Cluster
  names: {kind: Global, plural: globals}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}

# Stands for the CRD of any operator.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: oidcclients.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: OIDCClient, plural: oidcclients}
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
                clientID: {type: string}
                issuer: {type: string}
                tokenLifetimeSeconds: {type: integer}
                redirectURIs: {type: array, items: {type: string}}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: acraccesstokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: ACRAccessToken
    listKind: ACRAccessTokenList
    plural: acraccesstokens
    singular: acraccesstoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ACRAccessToken gets a login to an Azure Container Registry, under
          the keys `username` and `password`.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: The registry, and how to log in for it.
            properties:
              auth:
                description: How to log in. Of several methods the first is used,
                  in the order `servicePrincipal`, `managedIdentity`, `workloadIdentity`.
                properties:
                  managedIdentity:
                    description: Uses an identity of the controller's machine, where
                      its own identity is allowed.
                    properties:
                      identityId:
                        description: The identity's client ID or resource ID, for
                          a machine that has several.
                        type: string
                    type: object
                  servicePrincipal:
                    description: Logs in with a client secret.
                    properties:
                      secretRef:
                        description: The Secrets that hold the ID and the secret.
                        properties:
                          clientId:
                            description: The application's client ID.
                            properties:
                              key:
                                description: The key in the Secret.
                                maxLength: 253
                                type: string
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: The Secret's namespace. A SecretStore
                                  can name only its own. On a ClusterSecretStore the
                                  default is the ExternalSecret's.
                                maxLength: 63
                                type: string
                            type: object
                          clientSecret:
                            description: Its client secret.
                            properties:
                              key:
                                description: The key in the Secret.
                                maxLength: 253
                                type: string
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: The Secret's namespace. A SecretStore
                                  can name only its own. On a ClusterSecretStore the
                                  default is the ExternalSecret's.
                                maxLength: 63
                                type: string
                            type: object
                        type: object
                    required:
                    - secretRef
                    type: object
                  workloadIdentity:
                    description: Logs in with a ServiceAccount token.
                    properties:
                      serviceAccountRef:
                        description: A ServiceAccount with Azure's annotations for
                          the client and the tenant. By default, the controller's
                          own, where its own identity is allowed.
                        properties:
                          audiences:
                            description: The token's audiences, beside any that the
                              provider needs.
                            items:
                              type: string
                            type: array
                          name:
                            description: The ServiceAccount's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: The ServiceAccount's namespace. A SecretStore
                              can name only its own. On a ClusterSecretStore the default
                              is the ExternalSecret's.
                            maxLength: 63
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                type: object
              environmentType:
                description: 'The cloud: `PublicCloud` (the default), `USGovernmentCloud`,
                  `ChinaCloud` or `GermanCloud`.'
                enum:
                - PublicCloud
                - USGovernmentCloud
                - ChinaCloud
                - GermanCloud
                - AzureStackCloud
                type: string
              registry:
                description: The registry's host, such as `shop.azurecr.io`. With
                  the controller's own identity it must be in the cloud's domain for
                  registries.
                type: string
              scope:
                description: What the token allows, such as `repository:app:pull`.
                  By default it is a refresh token, with all the identity's rights
                  in the registry.
                type: string
              tenantId:
                description: The Entra tenant. A `servicePrincipal` needs it.
                type: string
            required:
            - auth
            - registry
            type: object
        type: object
    served: true
    storage: true

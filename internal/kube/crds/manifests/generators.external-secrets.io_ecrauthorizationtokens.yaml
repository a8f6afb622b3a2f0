---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: ecrauthorizationtokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: ECRAuthorizationToken
    listKind: ECRAuthorizationTokenList
    plural: ecrauthorizationtokens
    singular: ecrauthorizationtoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ECRAuthorizationToken gets a login to Amazon ECR, under the keys
          `username`, `password`, `proxy_endpoint` and `expires_at`.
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
            description: The region, and how to log in for it.
            properties:
              auth:
                description: The identity to start from. Without it, the controller's
                  own is used, where that is allowed.
                properties:
                  jwt:
                    description: The role of a ServiceAccount. It wins over `secretRef`.
                    properties:
                      serviceAccountRef:
                        description: A ServiceAccount whose annotation `eks.amazonaws.com/role-arn`
                          names the role.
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
                  secretRef:
                    description: An access key.
                    properties:
                      accessKeyIDSecretRef:
                        description: A Secret that holds the access key's ID.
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
                            description: The Secret's namespace. A SecretStore can
                              name only its own. On a ClusterSecretStore the default
                              is the ExternalSecret's.
                            maxLength: 63
                            type: string
                        type: object
                      secretAccessKeySecretRef:
                        description: A Secret that holds the secret access key.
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
                            description: The Secret's namespace. A SecretStore can
                              name only its own. On a ClusterSecretStore the default
                              is the ExternalSecret's.
                            maxLength: 63
                            type: string
                        type: object
                      sessionTokenSecretRef:
                        description: A Secret that holds the session token of a temporary
                          key.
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
                            description: The Secret's namespace. A SecretStore can
                              name only its own. On a ClusterSecretStore the default
                              is the ExternalSecret's.
                            maxLength: 63
                            type: string
                        type: object
                    type: object
                type: object
              region:
                description: The region, such as `eu-west-1`.
                type: string
              role:
                description: The ARN of a role to assume first.
                type: string
              scope:
                description: '`private` (the default), or `public` for ECR Public,
                  which gives no `proxy_endpoint`.'
                type: string
            required:
            - region
            type: object
        type: object
    served: true
    storage: true

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: stssessiontokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: STSSessionToken
    listKind: STSSessionTokenList
    plural: stssessiontokens
    singular: stssessiontoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: STSSessionToken gets temporary AWS credentials, under the keys
          `access_key_id`, `secret_access_key`, `session_token` and `expiration`.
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
            description: The request, and how to log in for it.
            properties:
              auth:
                description: An access key, in `secretRef`; `jwt` is refused. Without
                  it, the controller's own identity is used, where that is allowed.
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
              requestParameters:
                description: The session's length, and a second factor.
                properties:
                  serialNumber:
                    description: The serial number or ARN of an MFA device.
                    type: string
                  sessionDuration:
                    description: For how many seconds the credentials work, from 900
                      to 129600. By default, 43200.
                    format: int32
                    type: integer
                  tokenCode:
                    description: The code that the device shows.
                    type: string
                type: object
              role:
                description: The ARN of a role to assume first. AWS itself gives session
                  tokens only to long-term keys.
                type: string
            required:
            - region
            type: object
        type: object
    served: true
    storage: true

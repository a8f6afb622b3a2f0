---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: githubaccesstokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: GithubAccessToken
    listKind: GithubAccessTokenList
    plural: githubaccesstokens
    singular: githubaccesstoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GithubAccessToken gets a token of a GitHub App's installation,
          under the key `token`.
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
            description: The installation, and what the token allows.
            properties:
              appID:
                description: The app's ID or client ID.
                type: string
              auth:
                description: The app's credential.
                properties:
                  privateKey:
                    description: The app's private key.
                    properties:
                      secretRef:
                        description: A Secret that holds the RSA key as PEM.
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
                    required:
                    - secretRef
                    type: object
                required:
                - privateKey
                type: object
              installID:
                description: The installation's ID.
                type: string
              permissions:
                additionalProperties:
                  type: string
                description: 'The token''s permissions, such as `contents: read`.
                  By default, all of the installation''s.'
                type: object
              repositories:
                description: The names of the repositories that the token reaches,
                  without their owner. By default, all of the installation's.
                items:
                  type: string
                type: array
              url:
                description: The API's URL. The default is `https://api.github.com`.
                  That of GitHub Enterprise Server ends in `/api/v3`.
                type: string
            required:
            - appID
            - auth
            - installID
            type: object
        type: object
    served: true
    storage: true

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: passwords.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: Password
    listKind: PasswordList
    plural: passwords
    singular: password
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Password makes random passwords.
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
            description: What a password is made of.
            properties:
              allowRepeat:
                description: Lets a character occur more than once.
                type: boolean
              digits:
                description: How many are digits. By default, a quarter.
                format: int32
                type: integer
              encoding:
                description: 'How the password is encoded: `raw` (default), `base64`,
                  `base64url`, `base32` or `hex`.'
                enum:
                - raw
                - base64
                - base64url
                - base32
                - hex
                type: string
              length:
                description: The number of characters, before any encoding. Default
                  24, and at most 4096.
                format: int32
                type: integer
              noUpper:
                description: Leaves out capital letters.
                type: boolean
              secretKeys:
                description: The keys to give, each with a password of its own. By
                  default, `password`.
                items:
                  type: string
                type: array
              symbolCharacters:
                description: The symbols to choose from. By default, all of ASCII
                  but the apostrophe and the semicolon.
                type: string
              symbols:
                description: How many are symbols. By default, a quarter.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: sshkeys.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: SSHKey
    listKind: SSHKeyList
    plural: sshkeys
    singular: sshkey
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SSHKey makes an SSH key pair, under the keys `privateKey` and
          `publicKey`.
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
            description: The type and size of the key.
            properties:
              comment:
                description: One line of text to put in both keys.
                type: string
              keySize:
                description: The size in bits. For `rsa`, at least 1024, and by default
                  2048. For `ecdsa`, 384 or 521, and otherwise 256. `ed25519` has
                  one size.
                maximum: 8192
                minimum: 256
                type: integer
              keyType:
                description: '`rsa` (the default), `ecdsa` or `ed25519`.'
                enum:
                - rsa
                - ecdsa
                - ed25519
                type: string
            type: object
        type: object
    served: true
    storage: true

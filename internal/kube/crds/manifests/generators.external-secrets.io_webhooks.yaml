---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: webhooks.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: Webhook
    listKind: WebhookList
    plural: webhooks
    singular: webhook
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Webhook sends one HTTP request, and gives the members of the
          JSON object in the answer.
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
            description: The request, as in a `webhook` store. Its templates have
              no key, property or version to read.
            properties:
              auth:
                description: An authentication protocol that a header cannot express.
                maxProperties: 1
                minProperties: 1
                properties:
                  ntlm:
                    description: NTLM version 2.
                    properties:
                      passwordSecret:
                        description: The user's password.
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
                      usernameSecret:
                        description: The user's name, as `user`, `DOMAIN\user` or
                          `user@domain`.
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
                    - passwordSecret
                    - usernameSecret
                    type: object
                type: object
              body:
                description: The request's body, as a template.
                type: string
              caBundle:
                description: The PEM certificates to trust, in base64. By default,
                  those of `caProvider`, or else the system's.
                format: byte
                type: string
              caProvider:
                description: An object that holds the PEM certificates to trust.
                properties:
                  key:
                    description: The key that holds the certificates.
                    maxLength: 253
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: The object's namespace. A SecretStore can name only
                      its own. On a ClusterSecretStore the default is the ExternalSecret's.
                    maxLength: 63
                    type: string
                  type:
                    description: '`Secret` or `ConfigMap`.'
                    enum:
                    - Secret
                    - ConfigMap
                    type: string
                required:
                - name
                - type
                type: object
              headers:
                additionalProperties:
                  type: string
                description: The request's headers. Each value is a template.
                type: object
              method:
                description: The HTTP method. The default is `GET`.
                type: string
              result:
                description: Where the answer holds the value. By default the whole
                  answer is the value.
                properties:
                  jsonPath:
                    description: A JSONPath, as a template, such as `$.data.value`.
                    type: string
                type: object
              secrets:
                description: 'Secrets for the templates. Each needs the label `external-secrets.io/type:
                  webhook`.'
                items:
                  description: WebhookSecret gives a Secret to a webhook store's templates.
                  properties:
                    name:
                      description: The Secret's name in templates, which read its
                        keys as `.<name>.<key>`.
                      type: string
                    secretRef:
                      description: The Secret. All of its keys can be read, whatever
                        `key` says.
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
                          description: The Secret's namespace. A SecretStore can name
                            only its own. On a ClusterSecretStore the default is the
                            ExternalSecret's.
                          maxLength: 63
                          type: string
                      type: object
                  required:
                  - name
                  - secretRef
                  type: object
                type: array
              timeout:
                description: The longest that a request may take. The default, and
                  the most, is `30s`.
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              url:
                description: The URL, as a template. The values under `.remoteRef`
                  are escaped in it, and cannot change its host.
                type: string
            required:
            - url
            type: object
        type: object
    served: true
    storage: true

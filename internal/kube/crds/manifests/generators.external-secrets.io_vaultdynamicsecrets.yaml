---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: vaultdynamicsecrets.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: VaultDynamicSecret
    listKind: VaultDynamicSecretList
    plural: vaultdynamicsecrets
    singular: vaultdynamicsecret
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: VaultDynamicSecret asks any Vault engine for a secret, such as
          a database login or a certificate.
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
              allowEmptyResponse:
                description: Takes an empty answer for no data, not for an error.
                type: boolean
              controller:
                description: The `--controller-class` that serves the ExternalSecrets
                  which use this generator. By default, any.
                type: string
              getParameters:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: The query of a `GET`.
                type: object
              method:
                description: The HTTP method. Default `GET`. Any but `GET`, `LIST`
                  and `DELETE` sends parameters.
                type: string
              parameters:
                description: The body of a write.
                x-kubernetes-preserve-unknown-fields: true
              path:
                description: The API path after `/v1/`, such as `database/creds/reader`.
                type: string
              provider:
                description: The server and the login, as in a store. References are
                  to the ExternalSecret's namespace.
                properties:
                  auth:
                    description: How to log in. Without it, the controller's `VAULT_TOKEN`
                      or a Vault Proxy's token is used, where the controller's own
                      identity is allowed.
                    properties:
                      appRole:
                        description: Logs in with a role ID and a secret ID.
                        properties:
                          path:
                            description: Where the method is mounted. By default,
                              `approle`.
                            type: string
                          roleId:
                            description: The role ID. It wins over `roleRef`.
                            type: string
                          roleRef:
                            description: A Secret that holds the role ID.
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
                          secretRef:
                            description: A Secret that holds the secret ID.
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
                        required:
                        - secretRef
                        type: object
                      cert:
                        description: Logs in with a TLS client certificate.
                        properties:
                          clientCert:
                            description: The PEM certificate. The default key is `tls.crt`.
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
                          path:
                            description: Where the method is mounted. By default,
                              `cert`.
                            type: string
                          secretRef:
                            description: Its PEM private key. The default key is `tls.key`.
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
                          vaultRole:
                            description: The certificate role. By default, any that
                              matches.
                            type: string
                        type: object
                      gcp:
                        description: Logs in with a Google identity.
                        properties:
                          location:
                            description: It is kept, and has no effect.
                            type: string
                          path:
                            description: Where the method is mounted. By default,
                              `gcp`.
                            type: string
                          projectID:
                            description: It is kept, and has no effect.
                            type: string
                          role:
                            description: The Vault role.
                            type: string
                          secretRef:
                            description: Logs in to an `iam` role with a JSON key.
                              It wins over `workloadIdentity`.
                            properties:
                              secretAccessKeySecretRef:
                                description: A Secret that holds the key file of a
                                  Google service account.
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
                                      can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                type: object
                            type: object
                          serviceAccountRef:
                            description: 'It is kept, and has no effect: a login to
                              a `gce` role is always as the controller''s machine.'
                            properties:
                              audiences:
                                description: The token's audiences, beside any that
                                  the provider needs.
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
                                  can name only its own. On a ClusterSecretStore the
                                  default is the ExternalSecret's.
                                maxLength: 63
                                type: string
                            required:
                            - name
                            type: object
                          workloadIdentity:
                            description: Logs in to an `iam` role as the Google service
                              account that a ServiceAccount's annotation names.
                            properties:
                              clusterLocation:
                                description: The cluster's region or zone. By default,
                                  the one in the issuer of the cluster's tokens.
                                type: string
                              clusterName:
                                description: The cluster's name. By default, the one
                                  in the issuer of the cluster's tokens.
                                type: string
                              clusterProjectID:
                                description: The ID of the cluster's project. By default,
                                  the one in the issuer of the cluster's tokens.
                                type: string
                              serviceAccountRef:
                                description: The ServiceAccount. Its annotation `iam.gke.io/gcp-service-account`
                                  names a Google service account to impersonate.
                                properties:
                                  audiences:
                                    description: The token's audiences, beside any
                                      that the provider needs.
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: The ServiceAccount's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  namespace:
                                    description: The ServiceAccount's namespace. A
                                      SecretStore can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - serviceAccountRef
                            type: object
                        required:
                        - role
                        type: object
                      iam:
                        description: Logs in with an AWS identity.
                        properties:
                          externalID:
                            description: The external ID with which `role` is assumed.
                            type: string
                          jwt:
                            description: The role of a ServiceAccount. It wins over
                              `secretRef`.
                            properties:
                              serviceAccountRef:
                                description: A ServiceAccount whose annotation `eks.amazonaws.com/role-arn`
                                  names the role.
                                properties:
                                  audiences:
                                    description: The token's audiences, beside any
                                      that the provider needs.
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: The ServiceAccount's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  namespace:
                                    description: The ServiceAccount's namespace. A
                                      SecretStore can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                            type: object
                          path:
                            description: Where the method is mounted. By default,
                              `aws`.
                            type: string
                          region:
                            description: The region for which the login is signed.
                              By default, `us-east-1`.
                            type: string
                          role:
                            description: The ARN of an AWS role to assume before logging
                              in.
                            type: string
                          secretRef:
                            description: An access key.
                            properties:
                              accessKeyIDSecretRef:
                                description: A Secret that holds the access key's
                                  ID.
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
                                      can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                type: object
                              secretAccessKeySecretRef:
                                description: A Secret that holds the secret access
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
                                    description: The Secret's namespace. A SecretStore
                                      can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                type: object
                              sessionTokenSecretRef:
                                description: A Secret that holds the session token
                                  of a temporary key.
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
                                      can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                type: object
                            type: object
                          vaultAwsIamServerID:
                            description: The value of the header `X-Vault-AWS-IAM-Server-ID`,
                              for a Vault that requires one.
                            type: string
                          vaultRole:
                            description: The Vault role.
                            type: string
                        required:
                        - vaultRole
                        type: object
                      jwt:
                        description: Logs in with a signed token.
                        properties:
                          kubernetesServiceAccountToken:
                            description: A ServiceAccount token, requested for each
                              login.
                            properties:
                              audiences:
                                description: The token's audiences, beside those of
                                  `serviceAccountRef`. By default, `vault`.
                                items:
                                  type: string
                                type: array
                              expirationSeconds:
                                description: The token's lifetime in seconds. By default,
                                  600.
                                format: int64
                                type: integer
                              serviceAccountRef:
                                description: The ServiceAccount.
                                properties:
                                  audiences:
                                    description: The token's audiences, beside any
                                      that the provider needs.
                                    items:
                                      type: string
                                    type: array
                                  name:
                                    description: The ServiceAccount's name.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                  namespace:
                                    description: The ServiceAccount's namespace. A
                                      SecretStore can name only its own. On a ClusterSecretStore
                                      the default is the ExternalSecret's.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                            required:
                            - serviceAccountRef
                            type: object
                          path:
                            description: Where the method is mounted. By default,
                              `jwt`.
                            type: string
                          role:
                            description: The Vault role. By default, the mount's `default_role`.
                            type: string
                          secretRef:
                            description: A Secret that holds the token. It wins over
                              `kubernetesServiceAccountToken`.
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
                      kubernetes:
                        description: Logs in with a ServiceAccount token that Vault
                          checks with the API server.
                        properties:
                          mountPath:
                            description: Where the method is mounted. By default,
                              `kubernetes`.
                            type: string
                          role:
                            description: The Vault role.
                            type: string
                          secretRef:
                            description: A Secret that holds a ServiceAccount token.
                              The default key is `token`.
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
                          serviceAccountRef:
                            description: A ServiceAccount, of which each login requests
                              a ten-minute token. It wins over `secretRef`.
                            properties:
                              audiences:
                                description: The token's audiences, beside any that
                                  the provider needs.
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
                                  can name only its own. On a ClusterSecretStore the
                                  default is the ExternalSecret's.
                                maxLength: 63
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - role
                        type: object
                      ldap:
                        description: Logs in as a user of an LDAP directory.
                        properties:
                          path:
                            description: Where the method is mounted. By default,
                              `ldap` or `userpass`.
                            type: string
                          secretRef:
                            description: A Secret that holds the password.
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
                          username:
                            description: The user's name.
                            type: string
                        required:
                        - username
                        type: object
                      namespace:
                        description: The Vault namespace to log in to; empty means
                          the root. By default, the provider's `namespace`.
                        type: string
                      tokenSecretRef:
                        description: A Vault token. It is used as it is, and never
                          renewed or revoked.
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
                      userPass:
                        description: Logs in as one of Vault's own users.
                        properties:
                          path:
                            description: Where the method is mounted. By default,
                              `ldap` or `userpass`.
                            type: string
                          secretRef:
                            description: A Secret that holds the password.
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
                          username:
                            description: The user's name.
                            type: string
                        required:
                        - username
                        type: object
                    type: object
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
                        description: The object's namespace. A SecretStore can name
                          only its own. On a ClusterSecretStore the default is the
                          ExternalSecret's.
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
                  checkAndSet:
                    description: Settings for writing to Vault. They are kept, and
                      have no effect on reading.
                    properties:
                      required:
                        description: Whether a write must name the version that it
                          replaces.
                        type: boolean
                    type: object
                  forwardInconsistent:
                    description: With `readYourWrites`, makes a node that has not
                      caught up forward the request to the active one.
                    type: boolean
                  headers:
                    additionalProperties:
                      type: string
                    description: HTTP headers to send with every request.
                    type: object
                  namespace:
                    description: The Vault namespace that holds the engine.
                    type: string
                  path:
                    description: Where the engine is mounted, such as `secret`. Keys
                      cannot leave it. Without it, each key starts with its mount.
                    type: string
                  readYourWrites:
                    description: Makes a replicated Vault answer only once it has
                      caught up with the store's login.
                    type: boolean
                  server:
                    description: Vault's URL, such as `https://vault.example.com:8200`.
                    type: string
                  tls:
                    description: A client certificate, for a listener that requires
                      one. To log in with a certificate, use `auth.cert`.
                    properties:
                      certSecretRef:
                        description: The PEM certificate. The default key is `tls.crt`.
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
                      keySecretRef:
                        description: Its PEM private key. The default key is `tls.key`.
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
                  version:
                    description: 'The engine''s version: `v1` or `v2` (the default).'
                    enum:
                    - v1
                    - v2
                    type: string
                required:
                - server
                type: object
              resultType:
                description: 'The part of the answer whose keys are given: `Data`
                  (default), `Auth`, or `Raw` for all of it.'
                enum:
                - Data
                - Auth
                - Raw
                type: string
              retrySettings:
                description: How a request that fails for a passing reason is repeated.
                properties:
                  maxRetries:
                    description: How often a request is repeated.
                    format: int32
                    type: integer
                  retryInterval:
                    description: The wait before a repeat.
                    pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    type: string
                type: object
            required:
            - path
            - provider
            type: object
        type: object
    served: true
    storage: true

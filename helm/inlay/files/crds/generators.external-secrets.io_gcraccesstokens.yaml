---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: gcraccesstokens.generators.external-secrets.io
spec:
  group: generators.external-secrets.io
  names:
    categories:
    - external-secrets
    - external-secrets-generators
    kind: GCRAccessToken
    listKind: GCRAccessTokenList
    plural: gcraccesstokens
    singular: gcraccesstoken
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GCRAccessToken gets a Google Cloud access token as a login to
          Artifact Registry, under the keys `username`, `password` and `expiry`.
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
            description: How to log in.
            properties:
              auth:
                description: How to log in. Without a method, the controller's default
                  credentials are used, where its own identity is allowed.
                properties:
                  secretRef:
                    description: Logs in with a JSON key.
                    properties:
                      secretAccessKeySecretRef:
                        description: A Secret that holds the key file of a Google
                          service account.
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
                  workloadIdentity:
                    description: Logs in as a ServiceAccount of a GKE cluster.
                    properties:
                      clusterLocation:
                        description: The cluster's region or zone. By default, the
                          one in the issuer of the cluster's tokens.
                        type: string
                      clusterName:
                        description: The cluster's name. By default, the one in the
                          issuer of the cluster's tokens.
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
                    required:
                    - serviceAccountRef
                    type: object
                  workloadIdentityFederation:
                    description: Logs in through a workload identity pool, from any
                      cluster.
                    properties:
                      audience:
                        description: The pool's provider, as `//iam.googleapis.com/projects/…/providers/…`.
                          It wins over that of `credConfig`, and is required without
                          it.
                        type: string
                      awsSecurityCredentials:
                        description: AWS keys, with which the proof of identity is
                          signed.
                        properties:
                          awsCredentialsSecretRef:
                            description: A Secret with the keys `aws_access_key_id`,
                              `aws_secret_access_key` and, optionally, `aws_session_token`.
                            properties:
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
                            required:
                            - name
                            type: object
                          region:
                            description: The AWS region, such as `eu-west-1`.
                            type: string
                        required:
                        - awsCredentialsSecretRef
                        - region
                        type: object
                      credConfig:
                        description: A credential configuration of type `external_account`.
                          It uses the controller's own identity.
                        properties:
                          key:
                            description: The key in the ConfigMap.
                            maxLength: 253
                            type: string
                          name:
                            description: The ConfigMap's name.
                            maxLength: 253
                            type: string
                          namespace:
                            description: The ConfigMap's namespace. A SecretStore
                              can name only its own. On a ClusterSecretStore the default
                              is the ExternalSecret's.
                            maxLength: 63
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      externalTokenEndpoint:
                        description: The URL from which `credConfig` may get its token.
                          It must equal the file's `credential_source.url`.
                        type: string
                      gcpServiceAccountEmail:
                        description: A Google service account to impersonate. It wins
                          over `credConfig` and the ServiceAccount's annotation.
                        type: string
                      serviceAccountRef:
                        description: A ServiceAccount whose token is exchanged. Its
                          annotation `iam.gke.io/gcp-service-account` names a Google
                          service account to impersonate.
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
              projectID:
                description: 'The project. It is kept, and has no effect: a token
                  is not tied to one.'
                type: string
            required:
            - auth
            - projectID
            type: object
        type: object
    served: true
    storage: true

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: pushsecrets.external-secrets.io
spec:
  group: external-secrets.io
  names:
    categories:
    - external-secrets
    kind: PushSecret
    listKind: PushSecretList
    plural: pushsecrets
    shortNames:
    - ps
    singular: pushsecret
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.refreshTime
      name: Last Sync
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PushSecret writes the values of Secrets, or of a generator, to
          secret stores.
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
            description: What to push, and where.
            properties:
              data:
                description: Single entries, for every store. They take the place
                  of those of dataTo with the same key of the source.
                items:
                  description: Data is one entry in a store.
                  properties:
                    conversionStrategy:
                      description: '`ReverseUnicode` turns each `_U002f_` in the source''s
                        keys back into its character. Default `None`.'
                      enum:
                      - None
                      - ReverseUnicode
                      type: string
                    match:
                      description: The value, and where it goes.
                      properties:
                        remoteRef:
                          description: The place in the store.
                          properties:
                            property:
                              description: A part of the secret. By default, all of
                                it.
                              type: string
                            remoteKey:
                              description: The secret's name or path. It is a template,
                                in which `.name` and `.namespace` are the source's.
                              type: string
                          required:
                          - remoteKey
                          type: object
                        secretKey:
                          description: A key of the source. By default, all of them.
                          type: string
                      required:
                      - remoteRef
                      type: object
                    metadata:
                      description: Settings for the store, as its provider's page
                        describes them.
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - match
                  type: object
                type: array
              dataTo:
                description: Sets of entries, each for some of the stores.
                items:
                  description: DataTo is a set of entries.
                  properties:
                    conversionStrategy:
                      description: '`ReverseUnicode` turns each `_U002f_` in the source''s
                        keys back into its character. Default `None`.'
                      enum:
                      - None
                      - ReverseUnicode
                      type: string
                    match:
                      description: The keys of the source. By default, all.
                      properties:
                        regexp:
                          description: An RE2 expression, not anchored.
                          type: string
                      type: object
                    metadata:
                      description: Settings for the store, as its provider's page
                        describes them.
                      x-kubernetes-preserve-unknown-fields: true
                    remoteKey:
                      description: One secret for all the keys that match, as a template
                        like that of data. By default, each key is a secret of its
                        own name.
                      type: string
                    rewrite:
                      description: Changes that make each key a remote key, applied
                        in order.
                      items:
                        description: Rewrite is one change to a remote key.
                        maxProperties: 1
                        minProperties: 1
                        properties:
                          regexp:
                            description: Replaces matches in each key.
                            properties:
                              source:
                                description: The RE2 expression to match.
                                type: string
                              target:
                                description: Its replacement, in which `$1` is the
                                  first group.
                                type: string
                            required:
                            - source
                            - target
                            type: object
                          transform:
                            description: Makes each key from a template, which also
                              has the source's `.name` and `.namespace`.
                            properties:
                              template:
                                description: A template in which `.value` is the key.
                                type: string
                            required:
                            - template
                            type: object
                        type: object
                      type: array
                    storeRef:
                      description: The stores, among those of secretStoreRefs. Here
                        name wins over labelSelector.
                      properties:
                        kind:
                          description: '`SecretStore` (default), in the PushSecret''s
                            namespace, or `ClusterSecretStore`.'
                          enum:
                          - SecretStore
                          - ClusterSecretStore
                          type: string
                        labelSelector:
                          description: Stores by label. In secretStoreRefs it wins
                            over name.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        name:
                          description: The store's name.
                          maxLength: 253
                          type: string
                      type: object
                  required:
                  - storeRef
                  type: object
                  x-kubernetes-validations:
                  - message: storeRef needs a name or a labelSelector
                    rule: has(self.storeRef.name) || has(self.storeRef.labelSelector)
                  - message: set remoteKey or rewrite, not both
                    rule: '!has(self.remoteKey) || !has(self.rewrite) || size(self.rewrite)
                      == 0'
                type: array
              deletionPolicy:
                description: '`None` (default) leaves entries in the stores. `Delete`
                  deletes those that Inlay wrote, once the spec, their source or the
                  PushSecret is without them.'
                enum:
                - None
                - Delete
                type: string
              refreshInterval:
                description: |-
                  The time between comparisons with the stores. Default `1h`. A change to the source is pushed at once.
                  With `0`, only a change to the PushSecret leads to a push.
                pattern: ^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              secretStoreRefs:
                description: The stores to write to.
                items:
                  description: StoreRef names a store, or selects several.
                  properties:
                    kind:
                      description: '`SecretStore` (default), in the PushSecret''s
                        namespace, or `ClusterSecretStore`.'
                      enum:
                      - SecretStore
                      - ClusterSecretStore
                      type: string
                    labelSelector:
                      description: Stores by label. In secretStoreRefs it wins over
                        name.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    name:
                      description: The store's name.
                      maxLength: 253
                      type: string
                  type: object
                type: array
              selector:
                description: Where the values come from.
                maxProperties: 1
                minProperties: 1
                properties:
                  generatorRef:
                    description: A generator. Under `Replace` it makes new values
                      at each refresh, and under `IfNotExists` only for entries that
                      no store has.
                    properties:
                      apiVersion:
                        description: The generator's API version. Default `generators.external-secrets.io/v1alpha1`.
                        type: string
                      keep:
                        description: Keeps the first output in a Secret that the ExternalSecret
                          owns, so that it stays while other values refresh.
                        type: boolean
                      kind:
                        description: The generator's kind, such as `Password`.
                        minLength: 1
                        type: string
                      name:
                        description: The generator's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  secret:
                    description: Secrets of the PushSecret's namespace.
                    properties:
                      name:
                        description: The Secret's name. It wins over selector.
                        maxLength: 253
                        type: string
                      selector:
                        description: Secrets by label. Each needs remote keys of its
                          own.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                type: object
              template:
                description: Templates over the source's keys, whose output is added
                  to them. mergePolicy has no effect.
                properties:
                  data:
                    additionalProperties:
                      type: string
                    description: Keys of the target, each with a template for its
                      text.
                    type: object
                  delimiters:
                    description: Other delimiters than `{{` and `}}`, for ExternalSecrets
                      inside Helm charts.
                    properties:
                      left:
                        description: What opens an action.
                        minLength: 1
                        type: string
                      right:
                        description: What closes an action.
                        minLength: 1
                        type: string
                    required:
                    - left
                    - right
                    type: object
                  engineVersion:
                    description: 'The template language. Only `v2`: Go templates with
                      sprig''s functions.'
                    enum:
                    - v2
                    type: string
                  formats:
                    additionalProperties:
                      description: Format is the syntax of a string that another program
                        reads.
                      enum:
                      - YAML
                      - JSON
                      - Text
                      type: string
                    description: |-
                      The format of the string under each key: `YAML`, `JSON` or `Text`. No value can change the structure of the first two.
                      By default the key's name decides: `*.yaml`, `*.yml`, `oidc.config`, `dex.config` and Helm values are YAML,
                      and `*.json`, `.dockerconfigjson` and `.dockercfg` are JSON.
                    type: object
                  interpolation:
                    description: |-
                      How a value enters YAML or JSON. Under `Structured` (default) it is one scalar and cannot change the document.
                      Under `Text` it is pasted as it is, also into the documents that `formats` names.
                    enum:
                    - Structured
                    - Text
                    type: string
                  mergePolicy:
                    description: |-
                      Whether the target gets only what the templates give (`Replace`, default), or the fetched values too (`Merge`).
                      With neither data nor templateFrom it always gets the fetched values.
                    enum:
                    - Replace
                    - Merge
                    type: string
                  metadata:
                    description: The target's labels, annotations and finalizers.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations, whose values are templates.
                        type: object
                      finalizers:
                        description: Finalizers.
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels, whose values are templates.
                        type: object
                    type: object
                  templateFrom:
                    description: Templates for any part of the target, applied in
                      order.
                    items:
                      description: TemplateFrom is a template and the part of the
                        target that it fills.
                      properties:
                        configMap:
                          description: Templates in a ConfigMap of this namespace.
                          properties:
                            items:
                              description: The keys that hold templates.
                              items:
                                description: TemplateItem is one key that holds a
                                  template.
                                properties:
                                  key:
                                    description: The key.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  templateAs:
                                    description: Whether the output is the value of
                                      this key (`Values`, default) or YAML with keys
                                      of its own (`KeysAndValues`).
                                    enum:
                                    - Values
                                    - KeysAndValues
                                    type: string
                                required:
                                - key
                                type: object
                              type: array
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - items
                          - name
                          type: object
                        literal:
                          description: A template whose output is YAML.
                          type: string
                        secret:
                          description: Templates in a Secret of this namespace.
                          properties:
                            items:
                              description: The keys that hold templates.
                              items:
                                description: TemplateItem is one key that holds a
                                  template.
                                properties:
                                  key:
                                    description: The key.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  templateAs:
                                    description: Whether the output is the value of
                                      this key (`Values`, default) or YAML with keys
                                      of its own (`KeysAndValues`).
                                    enum:
                                    - Values
                                    - KeysAndValues
                                    type: string
                                required:
                                - key
                                type: object
                              type: array
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - items
                          - name
                          type: object
                        target:
                          description: |-
                            Where the output goes: `Data` (default), `Labels`, `Annotations`, `Spec`, a path such as `spec.hosts[name=a].files["b.c"]`,
                            or `Manifest` for the whole object.
                          maxLength: 1024
                          type: string
                        valuesDecodingStrategy:
                          description: 'How the rendered values are decoded: `None`
                            (default), `Base64`, `Base64URL` or `Auto`.'
                          enum:
                          - None
                          - Auto
                          - Base64
                          - Base64URL
                          type: string
                      type: object
                    maxItems: 1024
                    type: array
                  type:
                    description: The Secret's type. By default a new Secret is `Opaque`,
                      and one that exists keeps its type.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: a bootstrap token is a credential of the cluster and cannot
                    be a target
                  rule: self.?type.orValue('Opaque') != 'bootstrap.kubernetes.io/token'
                - message: a service-account-token Secret may not name a ServiceAccount
                  rule: self.?type.orValue('Opaque') != 'kubernetes.io/service-account-token'
                    || !(has(self.metadata) && has(self.metadata.annotations) && 'kubernetes.io/service-account.name'
                    in self.metadata.annotations)
                - message: a service-account-token Secret may not template its annotations
                  rule: self.?type.orValue('Opaque') != 'kubernetes.io/service-account-token'
                    || !has(self.templateFrom) || !self.templateFrom.exists(t, has(t.target)
                    && t.target.matches('^(?i)(annotations|manifest)$'))
                - message: a templateFrom entry with the target Manifest must be the
                    only one
                  rule: '!has(self.templateFrom) || size(self.templateFrom) < 2 ||
                    !self.templateFrom.exists(t, has(t.target) && t.target.matches(''^(?i)manifest$''))'
              updatePolicy:
                description: '`Replace` (default) writes over a value that differs.
                  `IfNotExists` writes only the entries that a store lacks.'
                enum:
                - Replace
                - IfNotExists
                type: string
            required:
            - secretStoreRefs
            - selector
            type: object
          status:
            description: The outcome of the last push, and the entries in the stores.
            properties:
              conditions:
                description: The one condition, Ready.
                items:
                  description: Condition is one aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, with the path of the field at fault.
                        It never holds a fetched value.
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: '`True`, `False` or `Unknown`.'
                      type: string
                    type:
                      description: 'The aspect: `Ready`.'
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              confirmed:
                description: Hashes of the last values of `inlay.dev/confirm`, which
                  approve no further change.
                items:
                  type: string
                type: array
              deletedSources:
                description: The sources whose entries were deleted in the last ten
                  minutes, because they had gone.
                items:
                  description: DeletedSource is a source whose entries were deleted
                    from a store.
                  properties:
                    name:
                      description: The Secret's name.
                      type: string
                    store:
                      description: The store's kind and name.
                      type: string
                    time:
                      description: When.
                      format: date-time
                      type: string
                  required:
                  - name
                  - store
                  - time
                  type: object
                type: array
              entries:
                description: The same entries, with what decides whether Inlay may
                  overwrite or delete each.
                items:
                  description: Entry is a value in a store.
                  properties:
                    conversionStrategy:
                      description: '`ReverseUnicode` turns each `_U002f_` in the source''s
                        keys back into its character. Default `None`.'
                      enum:
                      - None
                      - ReverseUnicode
                      type: string
                    created:
                      description: Inlay created the secret, so it goes with its last
                        entry.
                      type: boolean
                    fingerprint:
                      description: A keyed hash of the value in the store.
                      type: string
                    inputs:
                      description: A keyed hash of what its template was given, so
                        that salted output is not written again.
                      type: string
                    match:
                      description: The value, and where it goes.
                      properties:
                        remoteRef:
                          description: The place in the store.
                          properties:
                            property:
                              description: A part of the secret. By default, all of
                                it.
                              type: string
                            remoteKey:
                              description: The secret's name or path. It is a template,
                                in which `.name` and `.namespace` are the source's.
                              type: string
                          required:
                          - remoteKey
                          type: object
                        secretKey:
                          description: A key of the source. By default, all of them.
                          type: string
                      required:
                      - remoteRef
                      type: object
                    metadata:
                      description: Settings for the store, as its provider's page
                        describes them.
                      x-kubernetes-preserve-unknown-fields: true
                    origin:
                      description: A hash of the source, its key and the template.
                        Entries with one origin have one value.
                      type: string
                    part:
                      description: The part of that secret, as the provider understands
                        the property.
                      type: string
                    place:
                      description: A hash of the server and of the secret's full name
                        there. It is empty until the store has been opened.
                      type: string
                    source:
                      description: The name of the Secret that it comes from. It is
                        empty for a generator, or if that is not known.
                      type: string
                    state:
                      description: |-
                        `Written`: Inlay wrote or adopted it. `Pending`: Inlay is about to write it. `Equal`: it was there, with the source's value.
                        `Skipped`: it was there, under `IfNotExists`. `Listed`: External Secrets Operator listed it under `IfNotExists`.
                      type: string
                    store:
                      description: The store's kind and name.
                      type: string
                  required:
                  - match
                  - state
                  - store
                  type: object
                type: array
              hold:
                description: The change that waits for `inlay.dev/confirm`.
                properties:
                  id:
                    description: Identifies what would be lost. A confirmation approves
                      that and nothing else.
                    type: string
                  manyMissing:
                    description: Many targets of one store had gone. The hold outlasts
                      those ten minutes.
                    type: boolean
                  regenerates:
                    description: A generated value would be replaced. While that is
                      held, `force-sync` does not ask for it.
                    type: boolean
                required:
                - id
                type: object
                x-kubernetes-map-type: atomic
              lastPush:
                description: What the last successful push was made from.
                properties:
                  content:
                    description: Covers the part of the spec that decides what is
                      pushed, and where the stores point.
                    type: string
                  forced:
                    description: Hashes of the last values of `force-sync`.
                    items:
                      type: string
                    type: array
                  sources:
                    description: Covers the versions of the source and of the templates.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              refreshTime:
                description: When the stores were last compared with success.
                format: date-time
                nullable: true
                type: string
              regenerated:
                description: Hashes of the last values of `inlay.dev/regenerate`,
                  which need no more action.
                items:
                  type: string
                type: array
              renewalTime:
                description: When a generated credential must be replaced, because
                  it is about to end.
                format: date-time
                type: string
              syncedPushSecrets:
                additionalProperties:
                  additionalProperties:
                    description: Data is one entry in a store.
                    properties:
                      conversionStrategy:
                        description: '`ReverseUnicode` turns each `_U002f_` in the
                          source''s keys back into its character. Default `None`.'
                        enum:
                        - None
                        - ReverseUnicode
                        type: string
                      match:
                        description: The value, and where it goes.
                        properties:
                          remoteRef:
                            description: The place in the store.
                            properties:
                              property:
                                description: A part of the secret. By default, all
                                  of it.
                                type: string
                              remoteKey:
                                description: The secret's name or path. It is a template,
                                  in which `.name` and `.namespace` are the source's.
                                type: string
                            required:
                            - remoteKey
                            type: object
                          secretKey:
                            description: A key of the source. By default, all of them.
                            type: string
                        required:
                        - remoteRef
                        type: object
                      metadata:
                        description: Settings for the store, as its provider's page
                          describes them.
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - match
                    type: object
                  type: object
                description: The entries by store, and then by remote key and property.
                type: object
              syncedResourceVersion:
                description: The generation, and a hash of the labels and annotations,
                  at that time.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

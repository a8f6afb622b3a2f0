---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: statereconcilers.datapio.co
spec:
  group: datapio.co
  names:
    kind: StateReconciler
    listKind: StateReconcilerList
    plural: statereconcilers
    shortNames:
    - strecon
    singular: statereconciler
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.observe.kind
      name: Kind
      type: string
    - jsonPath: .status.observed
      name: Observed
      type: integer
    - jsonPath: .status.offending
      name: Offending
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: StateReconciler observes one kind, describes the objects that
          comply, and deletes, patches or asks a webhook about the rest.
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
            description: The rule.
            properties:
              dryRun:
                description: 'Only report the offenders: change nothing, and call
                  no webhook.'
                type: boolean
              match:
                description: The objects that comply. The others are offenders.
                properties:
                  allOf:
                    description: Patterns like this one, which must all hold.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    minItems: 1
                    type: array
                  cel:
                    description: A CEL expression that is true if `object` complies.
                    maxLength: 4096
                    minLength: 1
                    type: string
                  field:
                    description: The JSONPath of a field, such as `spec.containers[*].image`.
                      Every value that it reaches must meet `where`, so an object
                      that lacks the field complies.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  oneOf:
                    description: Patterns like this one, of which at least one must
                      hold.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    minItems: 1
                    type: array
                  where:
                    description: An operator and a value. The operators are `$eq`,
                      `$ne`, `$lt`, `$lte`, `$gt`, `$gte`, `$in` and `$nin`.
                    items:
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 2
                    minItems: 2
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: no other field than oneOf, allOf, field, where and cel
                    may be set
                  rule: 'size(dyn(self)) == (has(self.oneOf) ? 1 : 0) + (has(self.allOf)
                    ? 1 : 0) + (has(self.field) ? 1 : 0) + (has(dyn(self).where) ?
                    1 : 0) + (has(self.cel) ? 1 : 0)'
                - message: a pattern has exactly one of oneOf, allOf, field and cel
                  rule: '[has(self.oneOf), has(self.allOf), has(self.field), has(self.cel)].exists_one(given,
                    given)'
                - message: field and where go together
                  rule: has(self.field) == has(dyn(self).where)
              maxDeletions:
                description: |-
                  The most objects that the rule may delete in ten minutes. A rule that would delete more is held, and deletes none.
                  The default is 25, and 0 for Namespaces, PersistentVolumeClaims, PersistentVolumes and CRDs.
                format: int32
                minimum: 0
                type: integer
              observe:
                description: The objects to judge.
                properties:
                  apiVersion:
                    description: Their API version, such as `v1` or `apps/v1`.
                    pattern: ^([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*$
                    type: string
                  kind:
                    description: Their kind.
                    minLength: 1
                    type: string
                  labelSelector:
                    description: 'Only the objects with these labels. An empty `matchLabels`
                      is refused: it is what remains of a label with no value, and
                      would select all.'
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
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - message: no other field than matchLabels and matchExpressions
                        may be set
                      rule: 'size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) +
                        (has(self.matchExpressions) ? 1 : 0)'
                    - message: an operator is In or NotIn with values, or Exists or
                        DoesNotExist without
                      rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                        e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                        ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
                    - message: matchLabels is empty, or its label has no value; leave
                        it out to select all
                      rule: '!has(self.matchLabels) || size(self.matchLabels) > 0'
                  namespaces:
                    description: |-
                      `*`, or a list of namespaces. `kube-system` and the controller's own namespace are observed only when the list names them.
                      A namespaced kind needs it. For the kind Namespace it selects by name, and other cluster-scoped kinds ignore it.
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - apiVersion
                - kind
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: no other field than apiVersion, kind, namespaces and labelSelector
                    may be set
                  rule: 'size(dyn(self)) == (has(self.apiVersion) ? 1 : 0) + (has(self.kind)
                    ? 1 : 0) + (has(dyn(self).namespaces) ? 1 : 0) + (has(self.labelSelector)
                    ? 1 : 0)'
              reconcile:
                description: What to do with an offender.
                properties:
                  caBundle:
                    description: The PEM certificates that the webhook's certificate
                      is checked against, in place of the system's.
                    format: byte
                    type: string
                  deleteExtras:
                    description: If true, delete it. If false, only report it.
                    type: boolean
                  patch:
                    description: A strategic merge patch for it. A custom resource
                      gets it as a JSON merge patch.
                    minProperties: 1
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  timeout:
                    description: How long the webhook has to answer. The default is
                      `10s`, and the most is `1m`.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration above 0s and up to 1m
                      rule: duration(self) > duration('0s') && duration(self) <= duration('1m')
                  webhook:
                    description: The URL of a webhook that decides.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && size(url(self).getHostname()) > 0
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: no other field than deleteExtras, patch, webhook, caBundle
                    and timeout may be set
                  rule: 'size(dyn(self)) == (has(self.deleteExtras) ? 1 : 0) + (has(self.patch)
                    ? 1 : 0) + (has(self.webhook) ? 1 : 0) + (has(self.caBundle) ?
                    1 : 0) + (has(self.timeout) ? 1 : 0)'
                - message: exactly one of deleteExtras, patch and webhook must be
                    set
                  rule: '[has(self.deleteExtras), has(self.patch), has(self.webhook)].exists_one(given,
                    given)'
                - message: caBundle and timeout need a webhook
                  rule: has(self.webhook) || !has(self.caBundle) && !has(self.timeout)
                - message: caBundle needs an https URL
                  rule: '!has(self.caBundle) || !has(self.webhook) || !self.webhook.startsWith(''http:'')'
            required:
            - match
            - observe
            - reconcile
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: no other field than observe, match, reconcile, dryRun and maxDeletions
                may be set
              rule: 'size(dyn(self)) == (has(self.observe) ? 1 : 0) + (has(self.match)
                ? 1 : 0) + (has(self.reconcile) ? 1 : 0) + (has(self.dryRun) ? 1 :
                0) + (has(self.maxDeletions) ? 1 : 0)'
          status:
            description: What the rule has found.
            properties:
              complying:
                description: How many of them comply.
                type: integer
              conditions:
                description: '`Ready` says whether the rule works, and `Compliant`
                  whether every observed object complies.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              confirmed:
                description: Hashes of the last values of `inlay.dev/confirm`, which
                  approve no further deletion.
                items:
                  type: string
                type: array
              hold:
                description: Set while the rule changes nothing until it is edited,
                  or the annotation `inlay.dev/confirm` gets a new value.
                properties:
                  cause:
                    description: Why it began.
                    type: string
                  count:
                    description: How many objects a confirmation would delete.
                    type: integer
                  objects:
                    description: 'Which they are: a hash of each one''s UID, in eight
                      characters.'
                    type: string
                required:
                - cause
                type: object
              observed:
                description: How many objects the rule observes.
                type: integer
              observedGeneration:
                description: The generation that the status describes.
                format: int64
                type: integer
              offenders:
                description: The first ten offenders, by namespace and name.
                items:
                  description: Finding is an object that does not comply, or cannot
                    be judged.
                  properties:
                    message:
                      description: The pattern at fault, and what keeps the rule from
                        fixing the object.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if it has one.
                      type: string
                  required:
                  - message
                  - name
                  type: object
                type: array
              offending:
                description: How many do not.
                type: integer
              recentDeletions:
                description: The deletions that count against `maxDeletions`. Each
                  is recorded before it is made.
                items:
                  description: Deletions counts the deletions of a few seconds.
                  properties:
                    count:
                      description: How many there were.
                      minimum: 1
                      type: integer
                    time:
                      description: When the last of them was made.
                      format: date-time
                      type: string
                  required:
                  - count
                  - time
                  type: object
                type: array
              undecided:
                description: How many cannot be judged, and are left alone.
                type: integer
              undecidedObjects:
                description: The first ten objects that cannot be judged.
                items:
                  description: Finding is an object that does not comply, or cannot
                    be judged.
                  properties:
                    message:
                      description: The pattern at fault, and what keeps the rule from
                        fixing the object.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if it has one.
                      type: string
                  required:
                  - message
                  - name
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

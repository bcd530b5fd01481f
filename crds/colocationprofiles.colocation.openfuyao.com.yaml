apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    colocation.openfuyao.com/release: "0.1.0"
  name: colocationprofiles.colocation.openfuyao.com
spec:
  group: colocation.openfuyao.com
  names:
    categories:
    - headroom
    kind: ColocationProfile
    plural: colocationprofiles
    singular: colocationprofile
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.qosLevel
      name: Level
      type: string
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Gives a QoS level to the new pods that it selects, unless they name their own.
        properties:
          spec:
            properties:
              fallback:
                description: With `native`, a pod is BE only if there is room for it when it is created.
                enum:
                - native
                nullable: true
                type: string
              namespaceSelector:
                description: |-
                  Required, so that no profile takes in the whole cluster by accident. Empty selects every
                  namespace.
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              podSelector:
                description: Absent or empty selects every pod in those namespaces.
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              priority:
                default: 0
                description: |-
                  Of the profiles that select a pod, only the one with the highest priority applies; among
                  equals, the first by name.
                format: int32
                maximum: 2147483647.0
                minimum: -2147483648.0
                type: integer
              qosLevel:
                description: The level that the pods get.
                enum:
                - HLS
                - LS
                - BE
                type: string
            required:
            - namespaceSelector
            - qosLevel
            type: object
        required:
        - spec
        title: ColocationProfile
        type: object
    served: true
    storage: true

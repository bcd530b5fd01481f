apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    colocation.openfuyao.com/release: "0.1.0"
  name: colocationpolicies.colocation.openfuyao.com
spec:
  group: colocation.openfuyao.com
  names:
    categories:
    - headroom
    kind: ColocationPolicy
    plural: colocationpolicies
    singular: colocationpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.overhead
      name: Overhead
      type: number
    - jsonPath: .spec.stop
      name: Stop
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Colocation settings for the nodes that it selects.
        properties:
          spec:
            description: A field that is absent keeps the value of its flag.
            properties:
              agent:
                description: Settings for the node agent.
                nullable: true
                properties:
                  cpuStarvationSeconds:
                    description: >-
                      For how long BE pods may be starved of CPU before some are evicted. 0 is for
                      ever.
                    format: uint32
                    maximum: 4294967295.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  cpuTarget:
                    description: The share of the node's CPU up to which BE pods may fill it.
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  cpuWaitControl:
                    description: >-
                      Whether the CPU of BE pods is cut below `cpuTarget` while other pods wait for a
                      CPU.
                    nullable: true
                    type: boolean
                  diskControl:
                    description: Whether BE pods are throttled on a disk while other pods suffer from them there.
                    nullable: true
                    type: boolean
                  memoryWatermark:
                    description: The share of the node's memory above which BE pods are evicted.
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  pageCacheControl:
                    description: Whether the page cache of BE pods is kept from pushing out that of other pods.
                    nullable: true
                    type: boolean
                type: object
              cpuPercentile:
                description: The percentile of its CPU samples that a container is charged, from 0 to 1.
                maximum: 1.0
                minimum: 0.0
                nullable: true
                type: number
              cpuRisk:
                description: >-
                  The chance of a CPU overrun within the next hour that the calibrated policy
                  aims at.
                exclusiveMinimum: true
                maximum: 0.5
                minimum: 0.0
                nullable: true
                type: number
              memoryPercentile:
                description: >-
                  The percentile of its daily memory peaks that a container is charged, from 0 to
                  1.
                maximum: 1.0
                minimum: 0.0
                nullable: true
                type: number
              memoryRisk:
                description: The same for memory.
                exclusiveMinimum: true
                maximum: 0.5
                minimum: 0.0
                nullable: true
                type: number
              nodeSelector:
                description: Absent or empty selects every node.
                nullable: true
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and the other operators take none
                        rule: >-
                          (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) >
                          0)
                    maxItems: 256
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              overhead:
                description: The share of allocatable that the percentile policy never offers.
                maximum: 1.0
                minimum: 0.0
                nullable: true
                type: number
              policy:
                description: "`percentile` holds back a fixed overhead; `calibrated` learns a margin that meets the risks."
                enum:
                - percentile
                - calibrated
                - null
                nullable: true
                type: string
              priority:
                default: 0
                description: |-
                  Of the policies that select a node, only the one with the highest priority applies; among
                  equals, the first by name.
                format: int32
                maximum: 2147483647.0
                minimum: -2147483648.0
                type: integer
              stop:
                description: |-
                  The emergency stop: `paused` lets no new BE pod onto the nodes, and `drain` also evicts those
                  that are there. It acts on every node that this policy selects, whichever policy applies there.
                enum:
                - paused
                - drain
                type: string
            type: object
        required:
        - spec
        title: ColocationPolicy
        type: object
    served: true
    storage: true

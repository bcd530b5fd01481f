apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    colocation.openfuyao.com/release: "0.1.0"
  name: nodeheadrooms.colocation.openfuyao.com
spec:
  group: colocation.openfuyao.com
  names:
    categories:
    - headroom
    kind: NodeHeadroom
    plural: nodeheadrooms
    singular: nodeheadroom
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.summary.cpu
      name: BE-CPU
      type: string
    - jsonPath: .status.summary.memory
      name: BE-Memory
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.protection
      name: Protection
      type: string
    - jsonPath: .status.summary.cpuFormula
      name: CPU-Formula
      type: string
    - jsonPath: .status.summary.memoryFormula
      name: Memory-Formula
      priority: 1
      type: string
    - jsonPath: .status.policy
      name: Policy
      priority: 1
      type: string
    - jsonPath: .status.colocationPolicy
      name: ColocationPolicy
      priority: 1
      type: string
    - jsonPath: .status.updateTime
      name: Updated
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What one node offers to best-effort pods, and why.
        properties:
          spec:
            description: "Empty: the operator writes the whole object, and names it after its node."
            type: object
          status:
            description: |-
              The figures are those of `updateTime`, when the offer or its reason last changed, or the
              node last saved what it has learned.
            nullable: true
            properties:
              breakdown:
                description: >-
                  room = max(0, allocatable - overhead - pastLimits - hlsRequests - demand -
                  systemExcess)
                properties:
                  allocatable:
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  beRequests:
                    description: What the pods on the node request of be-cpu and be-memory.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  demand:
                    description: >-
                      The higher of `estimated` and `measured`; under the calibrated policy, its
                      forecast.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  estimated:
                    description: >-
                      The sum of the percentile estimates, with at least the requests of containers
                      in warm-up.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  hlsRequests:
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  measured:
                    description: The latest total usage of the same pods.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  overhead:
                    description: Under the calibrated policy, the learned margin.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  pastLimits:
                    description: The part of the node past the agent's limits that no other term holds back.
                    nullable: true
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  room:
                    description: The offer before update thresholds and fail-closed rules.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                  systemExcess:
                    description: Usage outside pods, beyond capacity minus allocatable.
                    properties:
                      cpu:
                        description: Millicores.
                        format: int64
                        type: integer
                      memory:
                        description: Bytes.
                        format: int64
                        type: integer
                    required:
                    - cpu
                    - memory
                    type: object
                required:
                - allocatable
                - beRequests
                - demand
                - estimated
                - hlsRequests
                - measured
                - overhead
                - room
                - systemExcess
                type: object
              colocationPolicy:
                description: The ColocationPolicy that applies, if any.
                nullable: true
                type: string
              contributors:
                default: []
                description: The pods that are charged the largest shares of the node.
                items:
                  properties:
                    basis:
                      description: "`HLS`, `WarmUp` or `Estimate`."
                      type: string
                    charged:
                      properties:
                        cpu:
                          description: Millicores.
                          format: int64
                          type: integer
                        memory:
                          description: Bytes.
                          format: int64
                          type: integer
                      required:
                      - cpu
                      - memory
                      type: object
                    measured:
                      properties:
                        cpu:
                          description: Millicores.
                          format: int64
                          type: integer
                        memory:
                          description: Bytes.
                          format: int64
                          type: integer
                      required:
                      - cpu
                      - memory
                      type: object
                    pod:
                      description: "`namespace/name`"
                      type: string
                    requests:
                      properties:
                        cpu:
                          description: Millicores.
                          format: int64
                          type: integer
                        memory:
                          description: Bytes.
                          format: int64
                          type: integer
                      required:
                      - cpu
                      - memory
                      type: object
                  required:
                  - basis
                  - charged
                  - measured
                  - pod
                  - requests
                  type: object
                type: array
              dryRun:
                description: Set when the offer is only what would be published.
                type: boolean
              lastReportTime:
                format: date-time
                nullable: true
                type: string
              learned:
                description: What the calibrated policy has learned, for the next leader. Saved hourly.
                nullable: true
                properties:
                  cluster:
                    description: What the whole cluster has learned. Opaque.
                    type: string
                  lessons:
                    description: One every five minutes.
                    format: int64
                    type: integer
                  state:
                    description: Opaque.
                    type: string
                  version:
                    type: integer
                required:
                - version
                type: object
              limits:
                description: The limits that no offer reaches past, and that an overrun is counted at.
                nullable: true
                properties:
                  cpuTarget:
                    type: number
                  memoryWatermark:
                    type: number
                required:
                - cpuTarget
                - memoryWatermark
                type: object
              limitsReported:
                description: Set if the node's agent reported those limits.
                type: boolean
              message:
                type: string
              offer:
                description: The node's be-cpu and be-memory.
                properties:
                  cpu:
                    description: Millicores.
                    format: int64
                    type: integer
                  memory:
                    description: Bytes.
                    format: int64
                    type: integer
                required:
                - cpu
                - memory
                type: object
              otherPolicyOffer:
                description: >-
                  What the other policy would offer, before update thresholds and fail-closed
                  rules.
                properties:
                  cpu:
                    description: Millicores.
                    format: int64
                    type: integer
                  memory:
                    description: Bytes.
                    format: int64
                    type: integer
                required:
                - cpu
                - memory
                type: object
              overruns:
                description: How the node's offers of the last one to two weeks fared in the hour after each.
                properties:
                  checked:
                    description: Offers checked, one every five minutes.
                    type: integer
                  cpu:
                    description: How many of them were overrun on CPU.
                    type: integer
                  memory:
                    description: How many of them were overrun on memory.
                    type: integer
                required:
                - checked
                - cpu
                - memory
                type: object
              policy:
                description: "`percentile` or `calibrated`."
                enum:
                - percentile
                - calibrated
                type: string
              protection:
                description: "`Enforcing`, `NotEnforcing`, or `Unprotected` if no headroom agent reports for the node."
                type: string
              reason:
                description: Which rule set the offer.
                type: string
              risks:
                description: The chances of an overrun within an hour that the calibrated policy aims at.
                properties:
                  cpu:
                    type: number
                  memory:
                    type: number
                required:
                - cpu
                - memory
                type: object
              summary:
                description: Rounded, for `kubectl get`.
                properties:
                  cpu:
                    type: string
                  cpuFormula:
                    type: string
                  memory:
                    type: string
                  memoryFormula:
                    type: string
                required:
                - cpu
                - cpuFormula
                - memory
                - memoryFormula
                type: object
              throttles:
                description: What the agent is holding back from BE pods to protect the other pods, and why.
                items:
                  properties:
                    device:
                      description: The disk, such as `sda`.
                      type: string
                    message:
                      type: string
                    reason:
                      description: "`NeighboursWait`, `NoFreeMemory`, `Paced` or `Unsupported`."
                      type: string
                    resource:
                      description: "`cpu`, `pageCache` or `disk`."
                      type: string
                  required:
                  - message
                  - reason
                  - resource
                  type: object
                type: array
              updateTime:
                format: date-time
                type: string
            required:
            - breakdown
            - message
            - offer
            - otherPolicyOffer
            - overruns
            - policy
            - protection
            - reason
            - risks
            - summary
            - updateTime
            type: object
        required:
        - spec
        title: NodeHeadroom
        type: object
    served: true
    storage: true

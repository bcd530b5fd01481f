apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    colocation.openfuyao.com/release: "0.1.0"
  name: containercheckpoints.colocation.openfuyao.com
spec:
  group: colocation.openfuyao.com
  names:
    kind: ContainerCheckpoint
    plural: containercheckpoints
    singular: containercheckpoint
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.totalSamplesCount
      name: Samples
      type: integer
    - jsonPath: .status.lastUpdateTime
      name: Saved
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: One container's usage history.
        properties:
          spec:
            description: The container whose history this is.
            properties:
              containerName:
                nullable: true
                type: string
              namespace:
                nullable: true
                type: string
              podName:
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            nullable: true
            properties:
              cpuHistogram:
                description: CPU samples.
                nullable: true
                properties:
                  bucketWeights:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: By bucket index, scaled so that the heaviest is 10000.
                    nullable: true
                    type: object
                  referenceTimestamp:
                    format: date-time
                    nullable: true
                    type: string
                  totalWeight:
                    format: double
                    nullable: true
                    type: number
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              cpuOverflow:
                additionalProperties:
                  format: int64
                  type: integer
                description: How the last bucket of `cpuHistogram` divides among further buckets.
                nullable: true
                type: object
              firstSampleStart:
                format: date-time
                nullable: true
                type: string
              headStartSeconds:
                description: >-
                  For how long its workload had been watched before it, which counts towards its
                  warm-up.
                format: uint32
                maximum: 4294967295.0
                minimum: 0.0
                nullable: true
                type: integer
              hourlyRise:
                description: How far usage rises within an hour.
                nullable: true
                properties:
                  hours:
                    description: Decayed.
                    format: float
                    type: number
                  rootMeanSquare:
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
                - hours
                - rootMeanSquare
                type: object
              lastSampleStart:
                format: date-time
                nullable: true
                type: string
              lastUpdateTime:
                format: date-time
                nullable: true
                type: string
              memoryHistogram:
                description: Daily memory peaks.
                nullable: true
                properties:
                  bucketWeights:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: By bucket index, scaled so that the heaviest is 10000.
                    nullable: true
                    type: object
                  referenceTimestamp:
                    format: date-time
                    nullable: true
                    type: string
                  totalWeight:
                    format: double
                    nullable: true
                    type: number
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              memoryOverflow:
                additionalProperties:
                  format: int64
                  type: integer
                description: The same for `memoryHistogram`.
                nullable: true
                type: object
              openMemoryPeak:
                description: The newest peak in `memoryHistogram`, which a higher sample may still replace.
                nullable: true
                properties:
                  bytes:
                    format: int64
                    type: integer
                  windowEnd:
                    format: date-time
                    type: string
                required:
                - bytes
                - windowEnd
                type: object
              ownCPUHistogram:
                description: >-
                  The part of `cpuHistogram` that is not inherited, for a container's first three
                  days.
                nullable: true
                properties:
                  bucketWeights:
                    additionalProperties:
                      format: int64
                      type: integer
                    description: By bucket index, scaled so that the heaviest is 10000.
                    nullable: true
                    type: object
                  referenceTimestamp:
                    format: date-time
                    nullable: true
                    type: string
                  totalWeight:
                    format: double
                    nullable: true
                    type: number
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              podUID:
                description: Tells the pod from a later one of the same name.
                nullable: true
                type: string
              totalSamplesCount:
                format: int64
                nullable: true
                type: integer
              version:
                description: "The format: `v1`."
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        title: ContainerCheckpoint
        type: object
    served: true
    storage: true
    subresources:
      status: {}

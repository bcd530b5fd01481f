apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appbindings.appcatalog.appscode.com
spec:
  group: appcatalog.appscode.com
  names:
    categories:
    - catalog
    - appscode
    kind: AppBinding
    plural: appbindings
    singular: appbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Where an application is, and how to log in to it.
        properties:
          spec:
            properties:
              clientConfig:
                properties:
                  caBundle:
                    description: PEM in base64. It replaces the system's authorities.
                    nullable: true
                    type: string
                  service:
                    nullable: true
                    properties:
                      name:
                        type: string
                      namespace:
                        description: By default, the binding's.
                        nullable: true
                        type: string
                      path:
                        nullable: true
                        type: string
                      port:
                        format: int32
                        maximum: 65535.0
                        minimum: 1.0
                        type: integer
                      query:
                        nullable: true
                        type: string
                      scheme:
                        type: string
                    required:
                    - name
                    - port
                    - scheme
                    type: object
                  url:
                    description: Wins over `service`.
                    nullable: true
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              parameters:
                description: "For a Grafana: `datasource`, and `folderUID` or `folderID`."
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              secret:
                description: A Secret in the same namespace, with `token`, or with `username` and `password`.
                nullable: true
                properties:
                  name:
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - clientConfig
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        title: AppBinding
        type: object
    served: true
    storage: true

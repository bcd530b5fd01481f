# The operator fills in the caBundle. Defaults are spelled out, so that nothing else differs from
# what the API server stores.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: headroom-npu
webhooks:
  # While the operator is down, a pod is admitted as it is.
  - name: pods.npu.openfuyao.com
    failurePolicy: Ignore
    timeoutSeconds: 2
    reinvocationPolicy: IfNeeded
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: openfuyao-colocation, name: colocation-manager, port: 443, path: /npu}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [openfuyao-colocation]
    matchConditions:
      - name: asks-for-npus
        expression: >-
          [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list,
          list.exists(c, c.?resources.?limits.orValue({}).exists(name,
          name.startsWith('huawei.com/Ascend') || name.startsWith('huawei.com/npu'))))

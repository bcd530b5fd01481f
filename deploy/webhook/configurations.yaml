# The operator fills in each caBundle. Defaults are spelled out, so that nothing else differs from
# what the API server stores.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: colocation-manager-webhook
webhooks:
  # Unconverted, a BE pod would take native resources, so it waits for the operator.
  - name: best-effort.colocation.openfuyao.com
    failurePolicy: Fail
    timeoutSeconds: 10
    reinvocationPolicy: IfNeeded
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: openfuyao-colocation, name: colocation-manager, port: 443, path: /mutate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, openfuyao-colocation]
    matchConditions:
      - name: annotated-be-or-asks-for-be-resources
        expression: >-
          object.metadata.?annotations[?'openfuyao.com/qos-level'].orValue('').trim().upperAscii() == 'BE' ||
          [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list,
          list.exists(c, [c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].exists(amounts,
          'kubernetes.io/be-cpu' in amounts || 'kubernetes.io/be-memory' in amounts)))
  # LS, HLS and profiles, which wait for the second call. It can be called twice,
  # so an outage delays a pod by 2 s at most.
  - name: pods.colocation.openfuyao.com
    failurePolicy: Ignore
    timeoutSeconds: 1
    reinvocationPolicy: IfNeeded
    sideEffects: NoneOnDryRun
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: openfuyao-colocation, name: colocation-manager, port: 443, path: /mutate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, openfuyao-colocation]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: colocation-manager-webhook
webhooks:
  - name: best-effort.colocation.openfuyao.com
    failurePolicy: Fail
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: openfuyao-colocation, name: colocation-manager, port: 443, path: /validate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, openfuyao-colocation]
    matchConditions:
      - name: annotated-be-or-asks-for-be-resources
        expression: >-
          object.metadata.?annotations[?'openfuyao.com/qos-level'].orValue('').trim().upperAscii() == 'BE' ||
          [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list,
          list.exists(c, [c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].exists(amounts,
          'kubernetes.io/be-cpu' in amounts || 'kubernetes.io/be-memory' in amounts)))
  - name: updates.colocation.openfuyao.com
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {namespace: openfuyao-colocation, name: colocation-manager, port: 443, path: /validate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE], scope: Namespaced}
    matchPolicy: Equivalent
    objectSelector: {}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, openfuyao-colocation]
    matchConditions:
      - name: changes-level-or-record
        expression: >-
          ['openfuyao.com/qos-level', 'openfuyao.com/extender-resource-cfg'].exists(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])

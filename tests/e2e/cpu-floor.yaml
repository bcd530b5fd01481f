# Refuses to let the CPU offer fall below 100m. On a slow node a starting kubelet or agent can use
# up all the CPU, and kubelet then fails the BE pods that the offer doesn't cover.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: cpu-floor}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes/status]}
  validations:
    - expression: >-
        quantity(oldObject.status.allocatable['kubernetes.io/be-cpu']).asInteger() < 100 ||
        quantity(object.status.allocatable['kubernetes.io/be-cpu']).asInteger() >= 100
      message: below the floor
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: cpu-floor}
spec: {policyName: cpu-floor, validationActions: [Deny]}

# These permissions amount to cluster-admin: the operator runs privileged pods on the nodes, and
# writes the components' ClusterRoles. deploy/colocation-only leaves them out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-npu
rules:
  - apiGroups: [npu.openfuyao.com]
    resources: [npuclusterpolicies]
    resourceNames: [cluster]
    verbs: [get, list, watch, patch]
  - apiGroups: [npu.openfuyao.com]
    resources: [npuclusterpolicies/status, npuclusterpolicies/finalizers]
    resourceNames: [cluster]
    verbs: [patch, update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [npuclusterpolicies.npu.openfuyao.com]
    verbs: [get, create, patch]
  # To keep caBundle up to date.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [headroom-npu]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # For the condition NPUHealthy.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  # Patched to label the pods of an adopted DaemonSet, and so that the operator outlasts a reboot.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # No CRD or namespace is ever deleted, but removing an owner reference can need that verb.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - ascendjobs.mindxdl.gitee.com
      - commands.bus.volcano.sh
      - hypernodes.topology.volcano.sh
      - jobflows.flow.volcano.sh
      - jobs.batch.volcano.sh
      - jobtemplates.flow.volcano.sh
      - numatopologies.nodeinfo.volcano.sh
      - podgroups.scheduling.volcano.sh
      - queues.scheduling.volcano.sh
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [mindx-dl, npu-exporter, volcano-system]
    verbs: [delete]
  # The NPU namespace and the RuntimeClass have names of the user's choosing.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, create, patch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch, create, patch, delete]
  # Owned objects and fault reports are watched by label, which can't be narrowed by name.
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames:
      - npu-driver
      - npu-driver-check
      - npu-driver-upgrade
      - ascend-runtime-containerd
      - ascend-device-plugin
      - noded
      - npu-exporter
      - mindio-tft
      - mindio-acp
    verbs: [get, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames:
      - ascend-operator-manager
      - volcano-controllers
      - volcano-scheduler
      - clusterd
      - resilience-controller
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames:
      - npu-driver
      - npu-driver-check
      - npu-driver-upgrade
      - ascend-runtime-containerd
      - ascend-device-plugin
      - noded
      - npu-exporter
      - mindio-tft
      - mindio-acp
      - ascend-operator-manager
      - volcano-controllers
      - volcano-scheduler
      - clusterd
      - resilience-controller
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - ascend-runtime-containerd-sockets
      - npu-exporter-sockets
      - volcano-scheduler-configmap
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [clusterd-grpc-svc, npu-exporter, volcano-scheduler-service]
    verbs: [get, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [exporter-network-policy]
    verbs: [get, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    resourceNames: [npu-exporter]
    verbs: [get, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    resourceNames:
      - headroom-npu-device-plugin
      - headroom-npu-trainer
      - headroom-npu-noded
      - headroom-npu-volcano-controller
      - headroom-npu-volcano-scheduler
      - headroom-npu-clusterd
      - headroom-npu-resilience-controller
    verbs: [get, create, patch, delete, bind, escalate]
  # These have no rules. They hold the stack while the policy's deletion waits.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [headroom-npu-anchor, headroom-npu-canary]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-npu
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom-npu}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}

apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-webhook
rules:
  # To keep caBundle up to date.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [colocation-manager-webhook]
    verbs: [list, watch, patch]
  - apiGroups: [colocation.openfuyao.com]
    resources: [colocationprofiles]
    verbs: [list, watch]
  # Profiles select namespaces by label.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # A BE pod is held to its LimitRanges, and a profile gives way to them and to a full quota.
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  # To tell whether a pod fits a colocation node, and which pods missed their level.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  # For each class's value, and to tell the cluster's default from one that a pod names.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [colocationprofiles.colocation.openfuyao.com]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom-webhook}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}

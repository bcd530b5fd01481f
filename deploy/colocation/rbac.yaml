apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-colocation
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # To lift scheduling gates, by quotas and the weights of namespaces.
  - apiGroups: [""]
    resources: [pods, resourcequotas/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # To give a BE pod that an agent has killed the condition DisruptionTarget.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To check the tokens that agents send.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [colocation.openfuyao.com]
    resources: [nodeheadrooms]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [colocation.openfuyao.com]
    resources: [colocationpolicies]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - colocationpolicies.colocation.openfuyao.com
      - containercheckpoints.colocation.openfuyao.com
      - nodeheadrooms.colocation.openfuyao.com
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-colocation
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom-colocation}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: headroom-colocation
  namespace: openfuyao-colocation
rules:
  - apiGroups: [colocation.openfuyao.com]
    resources: [containercheckpoints]
    verbs: [list, watch, create, delete]
  - apiGroups: [colocation.openfuyao.com]
    resources: [containercheckpoints/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [headroom-namespaces]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: headroom-colocation
  namespace: openfuyao-colocation
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: headroom-colocation}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}
---
# Kubernetes adds this to its own `view` role. Bound for the whole cluster, that then covers
# `headroom explain`; `explain pod/NAME` needs `view` only in the pod's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [colocation.openfuyao.com]
    resources: [colocationpolicies, colocationprofiles, nodeheadrooms]
    verbs: [get, list, watch]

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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: headroom-colocation
  namespace: openfuyao-colocation
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: headroom-colocation}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}

# What the operator needs whichever features it runs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # To refuse to write while openFuyao's own operators run.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [colocation-manager, npu-operator]
    verbs: [list]
  # To tell them from a tenant's Deployment of the same name.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: headroom
  namespace: openfuyao-colocation
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [colocation-manager, colocation-manager-dry-run, headroom-promises]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [headroom-tls]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [headroom-ca]
    verbs: [list, watch, create, patch]
  # A plain create can't be narrowed by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: headroom
  namespace: openfuyao-colocation
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: headroom}
subjects:
  - {kind: ServiceAccount, name: headroom, namespace: openfuyao-colocation}

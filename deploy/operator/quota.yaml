# GKE admits pods of these classes outside kube-system only under a quota that names them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: headroom-critical-pods
  namespace: openfuyao-colocation
spec:
  hard: {pods: 100k}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-cluster-critical, system-node-critical]

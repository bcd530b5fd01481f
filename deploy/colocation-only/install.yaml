# Generated from this directory by `make manifests`.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/audit: restricted
    pod-security.kubernetes.io/enforce: privileged
  name: openfuyao-colocation
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: headroom-critical-pods
  namespace: openfuyao-colocation
spec:
  hard:
    pods: 100k
  scopeSelector:
    matchExpressions:
    - operator: In
      scopeName: PriorityClass
      values:
      - system-cluster-critical
      - system-node-critical
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom-agent
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: headroom
  namespace: openfuyao-colocation
rules:
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - colocation-manager
  - colocation-manager-dry-run
  - headroom-promises
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resourceNames:
  - headroom-tls
  resources:
  - secrets
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ""
  resourceNames:
  - headroom-ca
  resources:
  - configmaps
  verbs:
  - list
  - watch
  - create
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: headroom-colocation
  namespace: openfuyao-colocation
rules:
- apiGroups:
  - colocation.openfuyao.com
  resources:
  - containercheckpoints
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - colocation.openfuyao.com
  resources:
  - containercheckpoints/status
  verbs:
  - patch
- apiGroups:
  - ""
  resourceNames:
  - headroom-namespaces
  resources:
  - configmaps
  verbs:
  - get
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom
rules:
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - apps
  resourceNames:
  - colocation-manager
  - npu-operator
  resources:
  - deployments
  verbs:
  - list
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-agent
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-colocation
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  - resourcequotas/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - namespaces
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - patch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - colocation.openfuyao.com
  resources:
  - nodeheadrooms
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - colocation.openfuyao.com
  resources:
  - colocationpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - colocationpolicies.colocation.openfuyao.com
  - containercheckpoints.colocation.openfuyao.com
  - nodeheadrooms.colocation.openfuyao.com
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: headroom-view
rules:
- apiGroups:
  - colocation.openfuyao.com
  resources:
  - colocationpolicies
  - colocationprofiles
  - nodeheadrooms
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-webhook
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - colocation-manager-webhook
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
- apiGroups:
  - colocation.openfuyao.com
  resources:
  - colocationprofiles
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - limitranges
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - colocationprofiles.colocation.openfuyao.com
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: headroom
  namespace: openfuyao-colocation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: headroom
subjects:
- kind: ServiceAccount
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: headroom-colocation
  namespace: openfuyao-colocation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: headroom-colocation
subjects:
- kind: ServiceAccount
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: headroom
subjects:
- kind: ServiceAccount
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: headroom-agent
subjects:
- kind: ServiceAccount
  name: headroom-agent
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-colocation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: headroom-colocation
subjects:
- kind: ServiceAccount
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: headroom-webhook
subjects:
- kind: ServiceAccount
  name: headroom
  namespace: openfuyao-colocation
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: headroom
  name: colocation-manager
  namespace: openfuyao-colocation
spec:
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
  - name: reports
    port: 8091
    targetPort: reports
  - name: metrics
    port: 8080
    targetPort: metrics
  selector:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: headroom
---
apiVersion: scheduling.k8s.io/v1
description: Best-effort pods, which run on what the others leave.
kind: PriorityClass
metadata:
  name: priority-be
value: -1000
---
apiVersion: scheduling.k8s.io/v1
description: Highly latency-sensitive pods, whose requests are never lent out.
kind: PriorityClass
metadata:
  name: priority-hls
value: 10000
---
apiVersion: scheduling.k8s.io/v1
description: Latency-sensitive pods, whose unused requests are lent out.
kind: PriorityClass
metadata:
  name: priority-ls
value: 1000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/name: headroom
  name: headroom
  namespace: openfuyao-colocation
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: headroom
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/name: headroom
    spec:
      containers:
      - args:
        - run
        - --shutdown-delay=5s
        - --controllers=colocation,webhook
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        image: headroom:0.1.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
          timeoutSeconds: 5
        name: headroom
        ports:
        - containerPort: 8080
          name: metrics
        - containerPort: 8081
          name: probes
        - containerPort: 8091
          name: reports
        - containerPort: 9443
          name: webhook
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 2
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: headroom
      tolerations:
      - effect: NoSchedule
        key: npu.openfuyao.com/unhealthy
        operator: Exists
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: operator
            app.kubernetes.io/name: headroom
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: headroom
  namespace: openfuyao-colocation
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: operator
      app.kubernetes.io/name: headroom
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/name: headroom
  name: headroom-agent
  namespace: openfuyao-colocation
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: agent
      app.kubernetes.io/name: headroom
  template:
    metadata:
      labels:
        app.kubernetes.io/component: agent
        app.kubernetes.io/name: headroom
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: node.openfuyao.com/colocation
                operator: In
                values:
                - "true"
            - matchExpressions:
              - key: colocation.openfuyao.com/agent
                operator: In
                values:
                - "true"
      containers:
      - args:
        - agent
        - --cgroup-root=/host/cgroup
        env:
        - name: NODE
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        image: headroom:0.1.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
          timeoutSeconds: 5
        name: agent
        ports:
        - containerPort: 8900
          name: metrics
        - containerPort: 8081
          name: probes
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 5
        resources:
          limits:
            memory: 128Mi
          requests:
            cpu: 50m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /host/cgroup
          name: cgroup
        - mountPath: /var/run/headroom
          name: operator
          readOnly: true
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      securityContext:
        runAsUser: 0
        seLinuxOptions:
          type: spc_t
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: headroom-agent
      tolerations:
      - operator: Exists
      volumes:
      - hostPath:
          path: /sys/fs/cgroup
          type: Directory
        name: cgroup
      - name: operator
        projected:
          sources:
          - serviceAccountToken:
              audience: colocation.openfuyao.com
              expirationSeconds: 3600
              path: token
          - configMap:
              name: headroom-ca
              optional: true
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: colocation-manager-webhook
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: colocation-manager
      namespace: openfuyao-colocation
      path: /mutate
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: object.metadata.?annotations[?'openfuyao.com/qos-level'].orValue('').trim().upperAscii()
      == 'BE' || [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list,
      list.exists(c, [c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].exists(amounts,
      'kubernetes.io/be-cpu' in amounts || 'kubernetes.io/be-memory' in amounts)))
    name: annotated-be-or-asks-for-be-resources
  matchPolicy: Equivalent
  name: best-effort.colocation.openfuyao.com
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - openfuyao-colocation
  objectSelector: {}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: colocation-manager
      namespace: openfuyao-colocation
      path: /mutate
      port: 443
  failurePolicy: Ignore
  matchPolicy: Equivalent
  name: pods.colocation.openfuyao.com
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - openfuyao-colocation
  objectSelector: {}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 1
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: colocation-manager-webhook
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: colocation-manager
      namespace: openfuyao-colocation
      path: /validate
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: object.metadata.?annotations[?'openfuyao.com/qos-level'].orValue('').trim().upperAscii()
      == 'BE' || [object.spec.?containers.orValue([]), object.spec.?initContainers.orValue([])].exists(list,
      list.exists(c, [c.?resources.?requests.orValue({}), c.?resources.?limits.orValue({})].exists(amounts,
      'kubernetes.io/be-cpu' in amounts || 'kubernetes.io/be-memory' in amounts)))
    name: annotated-be-or-asks-for-be-resources
  matchPolicy: Equivalent
  name: best-effort.colocation.openfuyao.com
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - openfuyao-colocation
  objectSelector: {}
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: colocation-manager
      namespace: openfuyao-colocation
      path: /validate
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '[''openfuyao.com/qos-level'', ''openfuyao.com/extender-resource-cfg''].exists(key,
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])'
    name: changes-level-or-record
  matchPolicy: Equivalent
  name: updates.colocation.openfuyao.com
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - openfuyao-colocation
  objectSelector: {}
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - pods
    scope: Namespaced
  sideEffects: None
  timeoutSeconds: 2

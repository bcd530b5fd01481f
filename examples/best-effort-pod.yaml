# An ordinary Job. The annotation makes its pod run on what other pods leave unused.
# On a new install the pod may stay Pending until a node has an offer: see `kubectl get nodeheadroom`.
apiVersion: batch/v1
kind: Job
metadata:
  name: batch
spec:
  podFailurePolicy:            # an eviction is not the Job's fault
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    metadata:
      annotations:
        openfuyao.com/qos-level: BE
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox:1.36
          command: [sh, -c, "timeout 600 sha256sum /dev/zero; true"]
          resources:
            requests: {cpu: 100m, memory: 32Mi}
            limits: {cpu: 500m, memory: 32Mi}

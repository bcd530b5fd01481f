name: volcano-scheduler
namespace: volcano-system
podLabels: {app: volcano-scheduler}
images:
  main: hub.oepkgs.net/openfuyao/ascendhub/vc-scheduler:v1.9.0-v7.3.0
  init: hub.oepkgs.net/openfuyao/busybox:1.36.1
logFile: /var/log/mindx-dl/volcano-scheduler/volcano-scheduler.log
shell: [/bin/ash, -c]
hostPaths:
  - {name: klog-sock, path: /tmp/klog-socks, type: DirectoryOrCreate, owned: true}
pod:
  volumes:
    - {name: scheduler-config, configMap: {name: volcano-scheduler-configmap}}
container:
  name: volcano-scheduler
  command: ["@private", /vc-scheduler]
  args:
    - --scheduler-conf=/volcano.scheduler/volcano-scheduler.conf
    - --plugins-dir=plugins
    - --leader-elect=false
    - --percentage-nodes-to-find=100
    - --logtostderr=false
    - --log_dir=/var/log/mindx-dl/volcano-scheduler
    - --log_file=/var/log/mindx-dl/volcano-scheduler/volcano-scheduler.log
    - -v=2
  resources:
    requests: {cpu: 5500m, memory: 4Gi}
    limits: {cpu: 5500m, memory: 8Gi}
  volumeMounts:
    - {name: scheduler-config, mountPath: /volcano.scheduler, readOnly: true}
rules:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, update, delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status], verbs: [update, patch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch, create, update, patch]}
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [pods/binding, bindings], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch, update]}
  - {apiGroups: [""], resources: [namespaces, services, replicationcontrollers], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [scheduling.volcano.sh], resources: [queues/status], verbs: [update]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch, update]}
  - {apiGroups: [nodeinfo.volcano.sh], resources: [numatopologies], verbs: [get, list, watch, delete]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, watch, create, update]}
objects:
  - apiVersion: v1
    kind: Service
    metadata:
      name: volcano-scheduler-service
      labels: {app: volcano-scheduler}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080", prometheus.io/path: /metrics}
    spec:
      selector: {app: volcano-scheduler}
      ports: [{name: metrics, protocol: TCP, port: 8080, targetPort: 8080}]
crds:
  - {group: batch.volcano.sh, version: v1alpha1, kind: Job, plural: jobs, shortNames: [vcjob, vj], status: true, phase: .status.state.phase}
  - {group: scheduling.volcano.sh, version: v1beta1, kind: PodGroup, plural: podgroups, shortNames: [pg, podgroup-v1beta1], phase: .status.phase}
  - {group: scheduling.volcano.sh, version: v1beta1, kind: Queue, plural: queues, shortNames: [q, queue-v1beta1], status: true, clusterScoped: true}
  - {group: nodeinfo.volcano.sh, version: v1alpha1, kind: Numatopology, plural: numatopologies, shortNames: [numatopo], clusterScoped: true}
volcano112:
  image: swr.cn-south-1.myhuaweicloud.com/ascendhub/vc-scheduler:v1.12.0-v26.1.0
  args: [--enable-healthz=true, --enable-metrics=true, --kube-api-qps=2000, --kube-api-burst=2000]
  env:
    - {name: DEBUG_SOCKET_DIR, value: /tmp/klog-socks}
  rules:
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
    - {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [update]}
    - {apiGroups: [scheduling.volcano.sh], resources: [queues/status], verbs: [patch]}
    - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, podgroups/status], verbs: [list, watch, update, patch]}
    - {apiGroups: [topology.volcano.sh], resources: [hypernodes, hypernodes/status], verbs: [get, list, watch]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list, watch, create, update, patch]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [update]}
    - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceslices], verbs: [get, list, watch, create]}
  crds:
    - {group: topology.volcano.sh, version: v1alpha1, kind: HyperNode, plural: hypernodes, shortNames: [hn], status: true, clusterScoped: true}

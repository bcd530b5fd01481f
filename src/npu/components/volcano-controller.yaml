name: volcano-controllers
namespace: volcano-system
podLabels: {app: volcano-controller}
images:
  main: hub.oepkgs.net/openfuyao/ascendhub/vc-controller-manager:v1.9.0-v7.3.0
  init: hub.oepkgs.net/openfuyao/busybox:1.36.1
logFile: /var/log/mindx-dl/volcano-controller/volcano-controller.log
shell: [/bin/ash, -c]
container:
  name: volcano-controllers
  command: ["@private", /vc-controller-manager]
  args:
    - --kube-api-qps=800
    - --kube-api-burst=800
    - --worker-threads=6
    - --logtostderr=false
    - --log_dir=/var/log/mindx-dl/volcano-controller
    - --log_file=/var/log/mindx-dl/volcano-controller/volcano-controller.log
    - -v=4
  resources:
    requests: {cpu: 2000m, memory: 3Gi}
    limits: {cpu: 2000m, memory: 3Gi}
rules:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs/status, jobs/finalizers], verbs: [update, patch]}
  - {apiGroups: [bus.volcano.sh], resources: [commands], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch, create, update, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update, patch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, create]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, update, delete]}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues, queues/status], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows, jobtemplates], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [flow.volcano.sh], resources: [jobflows/status, jobtemplates/status, jobtemplates/finalizers], verbs: [update, patch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, create, delete]}
  - {apiGroups: [apps], resources: [daemonsets, statefulsets], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, watch, create, update]}
crds:
  - {group: batch.volcano.sh, version: v1alpha1, kind: Job, plural: jobs, shortNames: [vcjob, vj], status: true, phase: .status.state.phase}
  - {group: scheduling.volcano.sh, version: v1beta1, kind: PodGroup, plural: podgroups, shortNames: [pg, podgroup-v1beta1], phase: .status.phase}
  - {group: scheduling.volcano.sh, version: v1beta1, kind: Queue, plural: queues, shortNames: [q, queue-v1beta1], status: true, clusterScoped: true}
  - {group: bus.volcano.sh, version: v1alpha1, kind: Command, plural: commands}
  - {group: flow.volcano.sh, version: v1alpha1, kind: JobTemplate, plural: jobtemplates, shortNames: [jt], status: true}
  - {group: flow.volcano.sh, version: v1alpha1, kind: JobFlow, plural: jobflows, shortNames: [jf], status: true, phase: .status.state.phase}
volcano112:
  image: swr.cn-south-1.myhuaweicloud.com/ascendhub/vc-controller-manager:v1.12.0-v26.1.0
  args: [--enable-healthz=true, --enable-metrics=true]
  env:
    - {name: KUBE_POD_NAMESPACE, value: volcano-system}
    - {name: HELM_RELEASE_NAME, value: volcano}
  rules:
    - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, queues, queues/status], verbs: [patch]}
    - {apiGroups: [apps], resources: [statefulsets], verbs: [list, watch]}
    - {apiGroups: [topology.volcano.sh], resources: [hypernodes, hypernodes/status], verbs: [get, list, watch, create, update, patch, delete]}
    - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  crds:
    - {group: topology.volcano.sh, version: v1alpha1, kind: HyperNode, plural: hypernodes, shortNames: [hn], status: true, clusterScoped: true}

# For a Prometheus inside the cluster that may list and watch the pods of these namespaces.
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: headroom
    scrape_interval: 30s
    # Keeps the `cluster` of members and the `namespace` of pods.
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [openfuyao-colocation]}
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: headroom;metrics
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
        target_label: job
        replacement: headroom-$1
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
      - target_label: cluster
        replacement: local
  # Huawei's exporter. Leave this job out without NPUs, or with exporter.serviceMonitor.enabled.
  - job_name: npu-exporter
    scrape_interval: 30s
    # Keeps the `namespace` of the pod that has a chip.
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [npu-exporter]}
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app, __meta_kubernetes_pod_container_port_name]
        regex: npu-exporter;http
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: node
      - target_label: cluster
        replacement: local

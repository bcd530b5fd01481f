groups:
  - name: headroom
    rules:
      - alert: HeadroomDown
        expr: absent(up{job="headroom-operator"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the operator answers
          description: Offers are frozen and no BE pod can be evicted. Start with `kubectl -n openfuyao-colocation describe pods`.
      - alert: HeadroomNoLeader
        expr: max by (cluster) (headroom_leader) == 0 unless on (cluster) headroom_member_phase
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the Lease in {{ $labels.cluster }}
          description: Nothing is being written. The operator's log says why it cannot reach or take the Lease colocation-manager.
      - alert: HeadroomApiErrors
        expr: |
          sum by (cluster) (rate(headroom_api_requests_total{code=~"401|403|5..|error"}[5m]))
            / sum by (cluster) (rate(headroom_api_requests_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of API requests fail in {{ $labels.cluster }}
          description: Break headroom_api_requests_total down by resource and code. A 403 means that RBAC from deploy/ is missing.
      - alert: HeadroomCertificateExpiring
        expr: min by (cluster) (headroom_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The operator's certificate expires within a week
          description: It should have been renewed by now. Check that the leader may write the Secret headroom-tls.
      - alert: HeadroomUsageMissing
        expr: sum by (cluster) (headroom_nodes{reason=~"NeverReported|Stale|Withdrawn"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nodes in {{ $labels.cluster }} report no usage
          description: They offer no new room. Find them with `kubectl get nodeheadrooms`, then check their agents or kubelets.
      - alert: HeadroomAgentNotEnforcing
        expr: headroom_agent_enforcing == 0 and headroom_agent_be_pods > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not limit the BE pods on its node"
          description: Its log names the cause. Until that is fixed, annotate the node colocation.openfuyao.com/stop=drain.
      - alert: HeadroomFrequentOverruns
        expr: |
          sum by (cluster, resource) (increase(headroom_overruns_total[1d]))
            / (sum by (cluster, resource) (increase(headroom_offer_checks_total[1d])) > 200) > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of {{ $labels.resource }} offers are overrun in {{ $labels.cluster }}
          description: Too much is offered. Raise --overhead, or use --policy=calibrated with a lower risk.
      - alert: HeadroomFrequentEvictions
        expr: sum by (cluster, cause) (increase(headroom_evictions_total{cause!="Drain", result="evicted"}[1h])) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over ten BE pods an hour are evicted for {{ $labels.cause }} in {{ $labels.cluster }}
          description: BE work is being lost. Offer less on the nodes in the pods' Events, with a ColocationPolicy.
      - alert: HeadroomPressureUnrelieved
        expr: headroom_agent_pressure{resource="memory"} == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The node of {{ $labels.instance }} stays short of memory
          description: Evictions are not helping. Look for a disruption budget on its BE pods, or an operator that the agent cannot reach.
      - alert: HeadroomCheckpointsFailing
        expr: sum by (cluster) (increase(headroom_checkpoints_total{result="failed"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Checkpoints cannot be saved in {{ $labels.cluster }}
          description: A restart would lose recent history. The operator's log has the API server's answer.
      - alert: HeadroomNpuPolicyNotReady
        expr: max by (cluster) (headroom_npu_policy_ready) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The NPUClusterPolicy is not ready in {{ $labels.cluster }}
          description: "`kubectl describe npuclusterpolicy` names the component or the node that it waits for."
      - alert: HeadroomNpuUpgradeFailed
        expr: sum by (cluster) (headroom_npu_upgrade_nodes{state="failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A driver upgrade has failed in {{ $labels.cluster }}
          description: The rollout has halted. The failed node's Events name the step and the blocker.
      - alert: HeadroomNpuFault
        expr: max by (cluster, node, device, code) (headroom_npu_fault{kind!="minor"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.node }} has the fault {{ $labels.code }}"
          description: The node's condition NPUHealthy lists its faults. Look up the code in Huawei's reference.
      - alert: HeadroomNpuHealthUnknown
        expr: sum by (cluster) (headroom_npu_health_nodes{state="unknown"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The health of NPU nodes in {{ $labels.cluster }} is unknown
          description: Their faults would go unseen. Their condition NPUHealthy says why; without one, the device plugin has never reported.
      - alert: HeadroomNpuQuarantineHalted
        expr: max by (cluster) (headroom_npu_quarantine_halted) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Too many NPU nodes are faulty at once in {{ $labels.cluster }}
          description: Quarantine has stopped. Look for a common cause, such as a new driver, before you raise quarantine.maxNodes.
      - alert: HeadroomNpuChipsIdle
        expr: count by (cluster, namespace, pod_name) (chip:npu_allocated_idle:info)
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod_name }} holds {{ $value }} idle NPU chips"
          description: They have done no work for two hours, and no other pod can have them. Ask the pod's owner.
      - alert: HeadroomGrafanaFailing
        expr: |
          sum by (kind, result) (
            increase(headroom_grafana_reconciles_total{result!~"Unchanged|Created|Updated|Adopted|Deleted|LeftBehind"}[10m])
          ) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: A {{ $labels.kind }} keeps failing with {{ $labels.result }}
          description: "`kubectl get grafanadashboards,grafanadatasources -A -o wide` shows which, and why."
      - alert: HeadroomMemberDown
        expr: max by (cluster) (headroom_member_phase{phase!~"Running|Standby"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The member {{ $labels.cluster }} is not running
          description: Its offers are frozen. `kubectl get memberclusters -A -o wide` shows the last error.
  # From Huawei's exporter, whose label pod_name is empty for a free chip.
  - name: headroom-npu-use
    rules:
      - record: chip:npu_allocated_idle:info
        expr: |
          group by (cluster, node, id, namespace, pod_name) (npu_chip_info_utilization{pod_name!=""} and max_over_time(npu_chip_info_utilization[15m]) == 0)
            unless on (cluster, node, id, namespace, pod_name) max_over_time(npu_chip_info_vector_utilization[15m]) > 0
      - record: namespace:npu_chips_allocated:count
        expr: count by (cluster, namespace) (npu_chip_info_utilization{pod_name!=""})
      - record: namespace:npu_chips_idle:count
        expr: sum by (cluster, namespace) (chip:npu_allocated_idle:info)
      - record: namespace:npu_chips_unhealthy:count
        expr: sum by (cluster, namespace) (npu_chip_info_health_status{pod_name!=""} == bool 0)
      - record: namespace:npu_utilization_percent:avg
        expr: avg by (cluster, namespace) (npu_chip_info_utilization{pod_name!=""} >= 0)

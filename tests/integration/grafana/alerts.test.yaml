# For `promtool test rules`. In each case all is well for half an hour, and then it is not.
rule_files:
  - ../../../deploy/monitoring/alerts.yaml
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="headroom-operator", instance="a"}', values: 0x90}
      - {series: 'up{job="headroom-operator", instance="b"}', values: 1x29 0x60}
    alert_rule_test:
      - {alertname: HeadroomDown, eval_time: 33m}
      - alertname: HeadroomDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the operator answers
              description: Offers are frozen and no BE pod can be evicted. Start with `kubectl -n openfuyao-colocation describe pods`.
  - interval: 1m
    input_series:
      - {series: 'headroom_leader{cluster="local", instance="a"}', values: 0x90}
      - {series: 'headroom_leader{cluster="local", instance="b"}', values: 1x29 0x60}
      - {series: 'headroom_leader{cluster="fleet/east"}', values: 0x90}
      - {series: 'headroom_member_phase{cluster="fleet/east", phase="Standby"}', values: 1x90}
    alert_rule_test:
      - {alertname: HeadroomNoLeader, eval_time: 33m}
      - alertname: HeadroomNoLeader
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: critical}
            exp_annotations:
              summary: No replica holds the Lease in local
              description: Nothing is being written. The operator's log says why it cannot reach or take the Lease colocation-manager.
  - interval: 1m
    input_series:
      - {series: 'headroom_api_requests_total{cluster="local", code="200"}', values: 0+60x90}
      - {series: 'headroom_api_requests_total{cluster="local", code="404"}', values: 0+60x90}
      - {series: 'headroom_api_requests_total{cluster="local", code="403"}', values: 0x29 60+60x60}
    alert_rule_test:
      - {alertname: HeadroomApiErrors, eval_time: 33m}
      - alertname: HeadroomApiErrors
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: warning}
            exp_annotations:
              summary: Over a tenth of API requests fail in local
              description: Break headroom_api_requests_total down by resource and code. A 403 means that RBAC from deploy/ is missing.
  - interval: 1m
    input_series:
      - {series: 'headroom_certificate_expiry_timestamp_seconds{cluster="local"}', values: 606600x90}
    alert_rule_test:
      - {alertname: HeadroomCertificateExpiring, eval_time: 33m}
      - alertname: HeadroomCertificateExpiring
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: warning}
            exp_annotations:
              summary: The operator's certificate expires within a week
              description: It should have been renewed by now. Check that the leader may write the Secret headroom-tls.
  - interval: 1m
    input_series:
      - {series: 'headroom_nodes{cluster="local", reason="Measured"}', values: 9x90}
      - {series: 'headroom_nodes{cluster="local", reason="Stale"}', values: _x30 1x60}
    alert_rule_test:
      - {alertname: HeadroomUsageMissing, eval_time: 33m}
      - alertname: HeadroomUsageMissing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: warning}
            exp_annotations:
              summary: Nodes in local report no usage
              description: They offer no new room. Find them with `kubectl get nodeheadrooms`, then check their agents or kubelets.
  - interval: 1m
    input_series:
      - {series: 'headroom_agent_enforcing{instance="a"}', values: 1x29 0x60}
      - {series: 'headroom_agent_be_pods{instance="a"}', values: 2x90}
    alert_rule_test:
      - {alertname: HeadroomAgentNotEnforcing, eval_time: 33m}
      - alertname: HeadroomAgentNotEnforcing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: a does not limit the BE pods on its node
              description: Its log names the cause. Until that is fixed, annotate the node colocation.openfuyao.com/stop=drain.
  - interval: 1m
    input_series:
      - {series: 'headroom_offer_checks_total{cluster="local", resource="cpu"}', values: 0+20x90}
      - {series: 'headroom_overruns_total{cluster="local", resource="cpu"}', values: 0x29 20+20x60}
      - {series: 'headroom_offer_checks_total{cluster="tiny", resource="cpu"}', values: 0+1x90}
      - {series: 'headroom_overruns_total{cluster="tiny", resource="cpu"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: HeadroomFrequentOverruns, eval_time: 33m}
      - alertname: HeadroomFrequentOverruns
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, resource: cpu, severity: warning}
            exp_annotations:
              summary: Over 5% of cpu offers are overrun in local
              description: Too much is offered. Raise --overhead, or use --policy=calibrated with a lower risk.
  - interval: 1m
    input_series:
      - {series: 'headroom_evictions_total{cluster="local", cause="Drain", result="evicted"}', values: 0+5x90}
      - {series: 'headroom_evictions_total{cluster="local", cause="MemoryPressure", result="evicted"}', values: 0x29 2+2x60}
    alert_rule_test:
      - {alertname: HeadroomFrequentEvictions, eval_time: 33m}
      - alertname: HeadroomFrequentEvictions
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, cause: MemoryPressure, severity: warning}
            exp_annotations:
              summary: Over ten BE pods an hour are evicted for MemoryPressure in local
              description: BE work is being lost. Offer less on the nodes in the pods' Events, with a ColocationPolicy.
  - interval: 1m
    input_series:
      - {series: 'headroom_agent_pressure{instance="a", resource="cpu"}', values: 1x90}
      - {series: 'headroom_agent_pressure{instance="a", resource="memory"}', values: 0x9 1x4 0x14 1x60}
    alert_rule_test:
      - {alertname: HeadroomPressureUnrelieved, eval_time: 33m}
      - alertname: HeadroomPressureUnrelieved
        eval_time: 80m
        exp_alerts:
          - exp_labels: {instance: a, resource: memory, severity: critical}
            exp_annotations:
              summary: The node of a stays short of memory
              description: Evictions are not helping. Look for a disruption budget on its BE pods, or an operator that the agent cannot reach.
  - interval: 1m
    input_series:
      - {series: 'headroom_checkpoints_total{cluster="local", result="failed"}', values: 3x29 4+1x60}
    alert_rule_test:
      - {alertname: HeadroomCheckpointsFailing, eval_time: 33m}
      - alertname: HeadroomCheckpointsFailing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: warning}
            exp_annotations:
              summary: Checkpoints cannot be saved in local
              description: A restart would lose recent history. The operator's log has the API server's answer.
  - interval: 1m
    input_series:
      - {series: 'headroom_npu_policy_ready{cluster="local"}', values: 1x29 0x60}
    alert_rule_test:
      - {alertname: HeadroomNpuPolicyNotReady, eval_time: 33m}
      - alertname: HeadroomNpuPolicyNotReady
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: warning}
            exp_annotations:
              summary: The NPUClusterPolicy is not ready in local
              description: "`kubectl describe npuclusterpolicy` names the component or the node that it waits for."
  - interval: 1m
    input_series:
      - {series: 'headroom_npu_upgrade_nodes{cluster="local", state="idle"}', values: 3x90}
      - {series: 'headroom_npu_upgrade_nodes{cluster="local", state="failed"}', values: 0x29 1x60}
    alert_rule_test:
      - {alertname: HeadroomNpuUpgradeFailed, eval_time: 33m}
      - alertname: HeadroomNpuUpgradeFailed
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: local, severity: warning}
            exp_annotations:
              summary: A driver upgrade has failed in local
              description: The rollout has halted. The failed node's Events name the step and the blocker.
  - interval: 1m
    input_series:
      - {series: 'headroom_grafana_reconciles_total{kind="GrafanaDashboard", result="Unchanged"}', values: 0+1x90}
      - {series: 'headroom_grafana_reconciles_total{kind="GrafanaDashboard", result="Timeout"}', values: _x30 1+1x60}
    alert_rule_test:
      - {alertname: HeadroomGrafanaFailing, eval_time: 33m}
      - alertname: HeadroomGrafanaFailing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {kind: GrafanaDashboard, result: Timeout, severity: info}
            exp_annotations:
              summary: A GrafanaDashboard keeps failing with Timeout
              description: "`kubectl get grafanadashboards,grafanadatasources -A -o wide` shows which, and why."
  - interval: 1m
    input_series:
      - {series: 'headroom_member_phase{cluster="fleet/east", phase="Running"}', values: 1x29 stale}
      - {series: 'headroom_member_phase{cluster="fleet/east", phase="Failing"}', values: _x30 1x60}
      - {series: 'headroom_member_phase{cluster="fleet/west", phase="Standby"}', values: 1x90}
    alert_rule_test:
      - {alertname: HeadroomMemberDown, eval_time: 33m}
      - alertname: HeadroomMemberDown
        eval_time: 80m
        exp_alerts:
          - exp_labels: {cluster: fleet/east, severity: warning}
            exp_annotations:
              summary: The member fleet/east is not running
              description: Its offers are frozen. `kubectl get memberclusters -A -o wide` shows the last error.
  - interval: 1m
    input_series:
      - {series: 'headroom_npu_fault{cluster="local", node="a", device="Ascend910-1", code="80CB8001", kind="minor"}', values: 1x90}
      - {series: 'headroom_npu_fault{cluster="local", node="a", device="Ascend910-3", code="80E01801", kind="chip"}', values: _x30 1x60}
    alert_rule_test:
      - {alertname: HeadroomNpuFault, eval_time: 31m}
      - alertname: HeadroomNpuFault
        eval_time: 35m
        exp_alerts:
          - exp_labels: {cluster: local, node: a, device: Ascend910-3, code: "80E01801", severity: warning}
            exp_annotations:
              summary: Ascend910-3 of a has the fault 80E01801
              description: The node's condition NPUHealthy lists its faults. Look up the code in Huawei's reference.
  - interval: 1m
    input_series:
      - {series: 'headroom_npu_health_nodes{cluster="local", state="healthy"}', values: 3x120}
      - {series: 'headroom_npu_health_nodes{cluster="local", state="unknown"}', values: 0x29 1x90}
    alert_rule_test:
      - {alertname: HeadroomNpuHealthUnknown, eval_time: 80m}
      - alertname: HeadroomNpuHealthUnknown
        eval_time: 100m
        exp_alerts:
          - exp_labels: {cluster: local, severity: info}
            exp_annotations:
              summary: The health of NPU nodes in local is unknown
              description: Their faults would go unseen. Their condition NPUHealthy says why; without one, the device plugin has never reported.
  - interval: 1m
    input_series:
      - {series: 'headroom_npu_quarantine_halted{cluster="local"}', values: 0x29 1x60}
    alert_rule_test:
      - {alertname: HeadroomNpuQuarantineHalted, eval_time: 31m}
      - alertname: HeadroomNpuQuarantineHalted
        eval_time: 35m
        exp_alerts:
          - exp_labels: {cluster: local, severity: critical}
            exp_annotations:
              summary: Too many NPU nodes are faulty at once in local
              description: Quarantine has stopped. Look for a common cause, such as a new driver, before you raise quarantine.maxNodes.
  - interval: 1m
    input_series:
      # Idle from minute 30; busy; busy on its vector cores; free; no longer scraped.
      - {series: 'npu_chip_info_utilization{cluster="local", node="a", id="0", namespace="ml", pod_name="notebook"}', values: 80x29 0x200}
      - {series: 'npu_chip_info_utilization{cluster="local", node="a", id="1", namespace="ml", pod_name="training"}', values: 90x230}
      - {series: 'npu_chip_info_utilization{cluster="local", node="a", id="2", namespace="web", pod_name="vectors"}', values: 0x230}
      - {series: 'npu_chip_info_vector_utilization{cluster="local", node="a", id="2", namespace="web", pod_name="vectors"}', values: 40x230}
      - {series: 'npu_chip_info_utilization{cluster="local", node="a", id="3", namespace="", pod_name=""}', values: 0x230}
      - {series: 'npu_chip_info_utilization{cluster="local", node="a", id="4", namespace="ml", pod_name="silent"}', values: 0x60}
      - {series: 'npu_chip_info_health_status{cluster="local", node="a", id="0", namespace="ml", pod_name="notebook"}', values: 1x230}
      - {series: 'npu_chip_info_health_status{cluster="local", node="a", id="1", namespace="ml", pod_name="training"}', values: 0x230}
    alert_rule_test:
      - {alertname: HeadroomNpuChipsIdle, eval_time: 150m}
      - alertname: HeadroomNpuChipsIdle
        eval_time: 180m
        exp_alerts:
          - exp_labels: {cluster: local, namespace: ml, pod_name: notebook, severity: info}
            exp_annotations:
              summary: ml/notebook holds 1 idle NPU chips
              description: They have done no work for two hours, and no other pod can have them. Ask the pod's owner.
    promql_expr_test:
      - expr: namespace:npu_chips_allocated:count
        eval_time: 180m
        exp_samples:
          - {labels: 'namespace:npu_chips_allocated:count{cluster="local", namespace="ml"}', value: 2}
          - {labels: 'namespace:npu_chips_allocated:count{cluster="local", namespace="web"}', value: 1}
      - expr: namespace:npu_chips_idle:count
        eval_time: 180m
        exp_samples:
          - {labels: 'namespace:npu_chips_idle:count{cluster="local", namespace="ml"}', value: 1}
      - expr: namespace:npu_chips_unhealthy:count
        eval_time: 180m
        exp_samples:
          - {labels: 'namespace:npu_chips_unhealthy:count{cluster="local", namespace="ml"}', value: 1}
      - expr: namespace:npu_utilization_percent:avg
        eval_time: 180m
        exp_samples:
          - {labels: 'namespace:npu_utilization_percent:avg{cluster="local", namespace="ml"}', value: 45}
          - {labels: 'namespace:npu_utilization_percent:avg{cluster="local", namespace="web"}', value: 0}

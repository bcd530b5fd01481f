---
# Generated from dashboards/colocation.json by wrap.sh.
apiVersion: openviz.dev/v1alpha1
kind: GrafanaDashboard
metadata:
  name: headroom-colocation
  namespace: openfuyao-colocation
spec:
  overwrite: true
  model:
    {
      "uid": "headroom-colocation",
      "title": "Headroom / Colocation",
      "description": "What is offered to best-effort (BE) pods, what they use, and what it costs.",
      "tags": ["headroom"],
      "schemaVersion": 36,
      "graphTooltip": 1,
      "refresh": "1m",
      "time": {"from": "now-24h", "to": "now"},
      "templating": {
        "list": [
          {
            "name": "datasource",
            "label": "Datasource",
            "type": "datasource",
            "query": "prometheus"
          },
          {
            "name": "cluster",
            "label": "Cluster",
            "type": "query",
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "query": "label_values(headroom_leader, cluster)",
            "refresh": 2,
            "multi": true,
            "includeAll": true,
            "allValue": ".*",
            "current": {"text": "All", "value": "$__all"}
          }
        ]
      },
      "panels": [
        {
          "id": 1,
          "type": "stat",
          "title": "CPU offered",
          "description": "be-cpu on all nodes, in cores.",
          "gridPos": {"x": 0, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"offer\"})", "instant": true}
          ]
        },
        {
          "id": 2,
          "type": "stat",
          "title": "Memory offered",
          "description": "be-memory on all nodes.",
          "gridPos": {"x": 6, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "bytes", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_cluster_memory_bytes{cluster=~\"$cluster\", term=\"offer\"})", "instant": true}
          ]
        },
        {
          "id": 3,
          "type": "stat",
          "title": "Share of CPU offered",
          "description": "Of the allocatable CPU of colocation nodes.",
          "gridPos": {"x": 12, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"offer\"}) / sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"allocatable\"})", "instant": true}
          ]
        },
        {
          "id": 4,
          "type": "stat",
          "title": "Nodes held back",
          "description": "Nodes whose offer does not follow fresh usage. headroom explain says why.",
          "gridPos": {"x": 18, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_nodes{cluster=~\"$cluster\", reason!=\"Measured\"}) or 0 * sum(headroom_nodes{cluster=~\"$cluster\"})", "instant": true}
          ]
        },
        {
          "id": 5,
          "type": "timeseries",
          "title": "CPU offered and used",
          "description": "In cores.",
          "gridPos": {"x": 0, "y": 4, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "Offered", "expr": "sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"offer\"})"},
            {"refId": "B", "legendFormat": "Requested by BE pods", "expr": "sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"be_requests\"})"},
            {"refId": "C", "legendFormat": "Used by BE pods", "expr": "sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"be_measured\"})"},
            {"refId": "D", "legendFormat": "The other policy would offer", "expr": "sum(headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=\"other_policy_offer\"})"}
          ]
        },
        {
          "id": 6,
          "type": "timeseries",
          "title": "Memory offered and used",
          "description": "Working set.",
          "gridPos": {"x": 12, "y": 4, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "bytes", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "Offered", "expr": "sum(headroom_cluster_memory_bytes{cluster=~\"$cluster\", term=\"offer\"})"},
            {"refId": "B", "legendFormat": "Requested by BE pods", "expr": "sum(headroom_cluster_memory_bytes{cluster=~\"$cluster\", term=\"be_requests\"})"},
            {"refId": "C", "legendFormat": "Used by BE pods", "expr": "sum(headroom_cluster_memory_bytes{cluster=~\"$cluster\", term=\"be_measured\"})"},
            {"refId": "D", "legendFormat": "The other policy would offer", "expr": "sum(headroom_cluster_memory_bytes{cluster=~\"$cluster\", term=\"other_policy_offer\"})"}
          ]
        },
        {
          "id": 7,
          "type": "timeseries",
          "title": "What the CPU offer is made of",
          "description": "The room is allocatable less overhead, hls_requests, demand and system_excess.",
          "gridPos": {"x": 0, "y": 12, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{term}}", "expr": "sum by (term) (headroom_cluster_cpu_cores{cluster=~\"$cluster\", term=~\"allocatable|overhead|hls_requests|demand|measured|system_excess\"})"}
          ]
        },
        {
          "id": 8,
          "type": "timeseries",
          "title": "What the memory offer is made of",
          "description": "The room is allocatable less overhead, hls_requests, demand and system_excess.",
          "gridPos": {"x": 12, "y": 12, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "bytes", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{term}}", "expr": "sum by (term) (headroom_cluster_memory_bytes{cluster=~\"$cluster\", term=~\"allocatable|overhead|hls_requests|demand|measured|system_excess\"})"}
          ]
        },
        {
          "id": 9,
          "type": "timeseries",
          "title": "Overruns",
          "description": "The share of the last day's offers that were overrun within their hour.",
          "gridPos": {"x": 0, "y": 20, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{resource}}", "expr": "sum by (resource) (increase(headroom_overruns_total{cluster=~\"$cluster\"}[1d])) / sum by (resource) (increase(headroom_offer_checks_total{cluster=~\"$cluster\"}[1d]))"}
          ]
        },
        {
          "id": 10,
          "type": "bargauge",
          "title": "Nodes that overrun most",
          "description": "Over the last one to two weeks.",
          "gridPos": {"x": 12, "y": 20, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percentunit", "min": 0, "color": {"mode": "fixed", "fixedColor": "blue"}}, "overrides": []},
          "options": {"orientation": "horizontal", "displayMode": "basic"},
          "targets": [
            {"refId": "A", "legendFormat": "{{node}} {{resource}}", "expr": "topk(10, headroom_node_overrun_ratio{cluster=~\"$cluster\"})", "instant": true}
          ]
        },
        {
          "id": 11,
          "type": "timeseries",
          "title": "Throttling",
          "description": "The cores that agents allow BE pods, and the cores that they use.",
          "gridPos": {"x": 0, "y": 28, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "Budget", "expr": "sum(headroom_agent_be_cpu_budget_cores{cluster=~\"$cluster\"})"},
            {"refId": "B", "legendFormat": "Used", "expr": "sum(headroom_agent_be_cpu_usage_cores{cluster=~\"$cluster\"})"}
          ]
        },
        {
          "id": 12,
          "type": "timeseries",
          "title": "Nodes that throttle or are under pressure",
          "description": "A node throttles while its BE pods use nine tenths of their CPU budget or more.",
          "gridPos": {"x": 12, "y": 28, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "Throttling", "expr": "sum((headroom_agent_be_cpu_usage_cores{cluster=~\"$cluster\"} >= bool 0.9 * headroom_agent_be_cpu_budget_cores{cluster=~\"$cluster\"}) * (headroom_agent_be_pods{cluster=~\"$cluster\"} > bool 0))"},
            {"refId": "B", "legendFormat": "Short of {{resource}}", "expr": "sum by (resource) (headroom_agent_pressure{cluster=~\"$cluster\"})"}
          ]
        },
        {
          "id": 13,
          "type": "timeseries",
          "title": "Evictions",
          "description": "Attempts in the last hour.",
          "gridPos": {"x": 0, "y": 36, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{cause}}: {{result}}", "expr": "sum by (cause, result) (increase(headroom_evictions_total{cluster=~\"$cluster\"}[1h]))"}
          ]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Nodes by the reason for their offer",
          "description": "Measured is the healthy one.",
          "gridPos": {"x": 12, "y": 36, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{reason}}, {{protection}}", "expr": "sum by (reason, protection) (headroom_nodes{cluster=~\"$cluster\"})"}
          ]
        },
        {
          "id": 30,
          "type": "timeseries",
          "title": "BE cores by namespace",
          "description": "What bound BE pods request.",
          "gridPos": {"x": 0, "y": 44, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "topk(10, sum by (namespace) (headroom_namespace_cpu_cores{cluster=~\"$cluster\", term=\"be_requests\"}))"}
          ]
        },
        {
          "id": 31,
          "type": "timeseries",
          "title": "BE memory by namespace",
          "description": "What bound BE pods request.",
          "gridPos": {"x": 12, "y": 44, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "bytes", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "topk(10, sum by (namespace) (headroom_namespace_memory_bytes{cluster=~\"$cluster\", term=\"be_requests\"}))"}
          ]
        },
        {
          "id": 32,
          "type": "timeseries",
          "title": "Waiting BE pods by namespace",
          "description": "headroom explain pod/NAME says why.",
          "gridPos": {"x": 0, "y": 52, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "topk(10, sum by (namespace) (headroom_namespace_waiting_pods{cluster=~\"$cluster\"}))"}
          ]
        },
        {
          "id": 33,
          "type": "timeseries",
          "title": "Evictions by namespace",
          "description": "In the last hour.",
          "gridPos": {"x": 12, "y": 52, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "topk(10, sum by (namespace) (increase(headroom_namespace_evictions_total{cluster=~\"$cluster\"}[1h])))"}
          ]
        },
        {
          "id": 34,
          "type": "timeseries",
          "title": "BE core-hours by namespace",
          "description": "In the last day.",
          "gridPos": {"x": 0, "y": 60, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "topk(10, sum by (namespace) (increase(headroom_namespace_be_corehours_total{cluster=~\"$cluster\"}[1d])))"}
          ]
        },
        {
          "id": 35,
          "type": "timeseries",
          "title": "Unused cores by namespace",
          "description": "What other pods request but don't use.",
          "gridPos": {"x": 12, "y": 60, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "topk(10, sum by (namespace) (headroom_namespace_cpu_cores{cluster=~\"$cluster\", term=\"unused_requests\"}))"}
          ]
        }
      ]
    }
---
# Generated from dashboards/npu.json by wrap.sh.
apiVersion: openviz.dev/v1alpha1
kind: GrafanaDashboard
metadata:
  name: headroom-npu
  namespace: openfuyao-colocation
spec:
  overwrite: true
  model:
    {
      "uid": "headroom-npu",
      "title": "Headroom / NPU",
      "description": "The Ascend stack that an NPUClusterPolicy runs, its driver upgrades, and each chip's health and use.",
      "tags": ["headroom"],
      "schemaVersion": 36,
      "graphTooltip": 1,
      "refresh": "1m",
      "time": {"from": "now-24h", "to": "now"},
      "templating": {
        "list": [
          {
            "name": "datasource",
            "label": "Datasource",
            "type": "datasource",
            "query": "prometheus"
          },
          {
            "name": "cluster",
            "label": "Cluster",
            "type": "query",
            "datasource": {"type": "prometheus", "uid": "${datasource}"},
            "query": "label_values(headroom_npu_policy_ready, cluster)",
            "refresh": 2,
            "multi": true,
            "includeAll": true,
            "allValue": ".*",
            "current": {"text": "All", "value": "$__all"}
          }
        ]
      },
      "panels": [
        {
          "id": 1,
          "type": "stat",
          "title": "Policies not ready",
          "description": "kubectl describe npuclusterpolicy says why.",
          "gridPos": {"x": 0, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(1 - headroom_npu_policy_ready{cluster=~\"$cluster\"})", "instant": true}
          ]
        },
        {
          "id": 2,
          "type": "stat",
          "title": "Nodes ready",
          "description": "NPU nodes on which the stack is ready.",
          "gridPos": {"x": 6, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_npu_nodes{cluster=~\"$cluster\", state=\"ready\"})", "instant": true}
          ]
        },
        {
          "id": 3,
          "type": "stat",
          "title": "Nodes upgrading",
          "description": "Nodes in the middle of a driver upgrade.",
          "gridPos": {"x": 12, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_npu_upgrade_nodes{cluster=~\"$cluster\", state!~\"idle|pending|failed\"})", "instant": true}
          ]
        },
        {
          "id": 4,
          "type": "stat",
          "title": "Upgrades failed",
          "description": "A failed node halts the rollout.",
          "gridPos": {"x": 18, "y": 0, "w": 6, "h": 4},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0, "color": {"mode": "fixed", "fixedColor": "text"}}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sum(headroom_npu_upgrade_nodes{cluster=~\"$cluster\", state=\"failed\"})", "instant": true}
          ]
        },
        {
          "id": 5,
          "type": "timeseries",
          "title": "Nodes",
          "description": "NPU nodes by state.",
          "gridPos": {"x": 0, "y": 4, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{state}}", "expr": "sum by (state) (headroom_npu_nodes{cluster=~\"$cluster\"})"}
          ]
        },
        {
          "id": 6,
          "type": "timeseries",
          "title": "Driver upgrades",
          "description": "NPU nodes by the step that they are in.",
          "gridPos": {"x": 12, "y": 4, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{state}}", "expr": "sum by (state) (headroom_npu_upgrade_nodes{cluster=~\"$cluster\"})"}
          ]
        },
        {
          "id": 7,
          "type": "bargauge",
          "title": "Components",
          "description": "The number of clusters in which a component has each state.",
          "gridPos": {"x": 0, "y": 12, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0, "color": {"mode": "fixed", "fixedColor": "blue"}}, "overrides": []},
          "options": {"orientation": "horizontal", "displayMode": "basic"},
          "targets": [
            {"refId": "A", "legendFormat": "{{component}}: {{state}}", "expr": "sum by (component, state) (headroom_npu_component_state{cluster=~\"$cluster\"}) > 0", "instant": true}
          ]
        },
        {
          "id": 8,
          "type": "timeseries",
          "title": "Reconciles",
          "description": "By result.",
          "gridPos": {"x": 12, "y": 12, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{result}}", "expr": "sum by (result) (rate(headroom_npu_reconciles_total{cluster=~\"$cluster\"}[$__rate_interval]))"}
          ]
        },
        {
          "id": 9,
          "type": "timeseries",
          "title": "Node health",
          "description": "By the condition NPUHealthy, and how many are quarantined.",
          "gridPos": {"x": 0, "y": 20, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{state}}", "expr": "sum by (state) (headroom_npu_health_nodes{cluster=~\"$cluster\"})"},
            {"refId": "B", "legendFormat": "quarantined", "expr": "sum(headroom_npu_quarantined_nodes{cluster=~\"$cluster\"})"}
          ]
        },
        {
          "id": 10,
          "type": "table",
          "title": "Faults",
          "description": "What the device plugins and nodeD report now.",
          "gridPos": {"x": 12, "y": 20, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "transformations": [{"id": "organize", "options": {"excludeByName": {"Time": true, "Value": true}}}],
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "max by (node, device, code, level, kind) (headroom_npu_fault{cluster=~\"$cluster\"})", "instant": true, "format": "table"}
          ]
        },
        {
          "id": 11,
          "type": "table",
          "title": "Chip health",
          "description": "1 is healthy. With the pod that has the chip.",
          "gridPos": {"x": 0, "y": 28, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "transformations": [{"id": "organize", "options": {"excludeByName": {"Time": true}}}],
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "sort(min by (node, id, namespace, pod_name) (npu_chip_info_health_status{cluster=~\"$cluster\"}))", "instant": true, "format": "table"}
          ]
        },
        {
          "id": 12,
          "type": "table",
          "title": "Allocated but idle",
          "description": "Chips of a pod whose AI cores and vector cores have done nothing for 15 minutes.",
          "gridPos": {"x": 12, "y": 28, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "transformations": [{"id": "organize", "options": {"excludeByName": {"Time": true, "Value": true}}}],
          "targets": [
            {"refId": "A", "legendFormat": "", "expr": "group by (cluster, node, id, namespace, pod_name) (npu_chip_info_utilization{cluster=~\"$cluster\", pod_name!=\"\"} and max_over_time(npu_chip_info_utilization[15m]) == 0) unless on (cluster, node, id, namespace, pod_name) max_over_time(npu_chip_info_vector_utilization[15m]) > 0", "instant": true, "format": "table"}
          ]
        },
        {
          "id": 13,
          "type": "timeseries",
          "title": "Chips by namespace",
          "description": "Chips that pods have.",
          "gridPos": {"x": 0, "y": 36, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "count by (namespace) (npu_chip_info_utilization{cluster=~\"$cluster\", pod_name!=\"\"})"}
          ]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Use by namespace",
          "description": "Mean use of the AI cores of those chips.",
          "gridPos": {"x": 12, "y": 36, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percent", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "avg by (namespace) (npu_chip_info_utilization{cluster=~\"$cluster\", pod_name!=\"\"} >= 0)"}
          ]
        },
        {
          "id": 15,
          "type": "timeseries",
          "title": "Use by chip",
          "description": "AI cores of the allocated chips.",
          "gridPos": {"x": 0, "y": 44, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "percent", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{node}}/{{id}} {{namespace}}", "expr": "max by (node, id, namespace) (npu_chip_info_utilization{cluster=~\"$cluster\", pod_name!=\"\"})"}
          ]
        },
        {
          "id": 16,
          "type": "timeseries",
          "title": "Memory by namespace",
          "description": "HBM in use, or DDR on a chip without HBM.",
          "gridPos": {"x": 12, "y": 44, "w": 12, "h": 8},
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "fieldConfig": {"defaults": {"unit": "mbytes", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "legendFormat": "{{namespace}}", "expr": "sum by (namespace) (npu_chip_info_hbm_used_memory{cluster=~\"$cluster\", pod_name!=\"\"} or npu_chip_info_used_memory{cluster=~\"$cluster\", pod_name!=\"\"})"}
          ]
        }
      ]
    }

//! The agent's metrics, and the six gauges of openFuyao's agent.

use std::sync::Arc;

use compact_str::CompactString;
use parking_lot::Mutex;
use prometheus::{Gauge, GaugeVec, IntCounter, IntCounterVec, Result};

use super::{borrower::Borrower, node::Pools, pods::Pods};
use crate::{
    model::{
        qos::QosLevel,
        throttle::Throttle,
        units::{Bytes, Millicores, Resources},
    },
    runtime::{metrics::Metrics, snapshot::Snapshot},
};

const NO_LABELS: &[&str] = &[];

#[derive(Clone)]
pub struct AgentMetrics {
    pub cgroup_errors: IntCounter,
    pub eviction_requests: IntCounterVec,
    pub kills: IntCounter,
    pub reports: IntCounterVec,
    pub reports_buffered: Gauge,
    enforcing: Gauge,
    pressure: GaugeVec,
    throttled: GaugeVec,
    disk_limit: GaugeVec,
    be_pods: Gauge,
    cpu_budget: Gauge,
    cpu_usage: Gauge,
    memory_budget: Gauge,
    working_set: Gauge,
    utilization: Gauge,
    offered_cpu: GaugeVec,
    offered_memory: GaugeVec,
    node: CompactString,
    pods: Arc<Mutex<Vec<PodFigures>>>,
}

struct PodFigures {
    namespace: String,
    name: String,
    level: &'static str,
    be_requests: Option<Resources>,
    cpu: Option<Millicores>,
    memory: Option<Bytes>,
}

impl AgentMetrics {
    pub fn register(metrics: &Metrics, node: &str) -> Result<Self> {
        let gauge = |name, help| {
            let gauges = metrics.gauges(name, help, NO_LABELS);
            gauges.map(|gauges| gauges.with_label_values(NO_LABELS))
        };
        let agent = Self {
            cgroup_errors: metrics
                .counters(
                    "headroom_agent_cgroup_errors_total",
                    "Failed attempts to limit a pod.",
                    NO_LABELS,
                )?
                .with_label_values(NO_LABELS),
            kills: metrics.counters("headroom_agent_memory_kills_total", "BE pods that the agent's memory limit killed below their own.", NO_LABELS)?.with_label_values(NO_LABELS),
            throttled: metrics.gauges("headroom_agent_throttled", "1 while a resource (cpu, pageCache, disk) is held back from BE pods, and why: NeighboursWait, NoFreeMemory or Paced. With the reason Unsupported, it can't be.", &["resource", "device", "reason"])?,
            disk_limit: metrics.gauges("headroom_agent_be_disk_limit_bytes_per_second", "What BE pods may read, and write, together on a throttled disk.", &["device"])?,
            eviction_requests: metrics.counters(
                "headroom_agent_eviction_requests_total",
                "Evictions asked of the operator, by cause (MemoryPressure, CpuStarvation) and result (evicted, refused, failed).",
                &["cause", "result"],
            )?,
            reports: metrics.counters(
                "headroom_agent_reports_total",
                "Usage reports that left the buffer, by result (sent, refused, dropped).",
                &["result"],
            )?,
            reports_buffered: gauge(
                "headroom_agent_reports_buffered",
                "Usage reports that wait for the operator.",
            )?,
            enforcing: gauge(
                "headroom_agent_enforcing",
                "1 while BE pods are being limited.",
            )?,
            pressure: metrics.gauges(
                "headroom_agent_pressure",
                "1 while BE pods have to leave for lack of a resource (cpu, memory).",
                &["resource"],
            )?,
            be_pods: gauge("headroom_agent_be_pods", "BE pods with a cgroup.")?,
            cpu_budget: gauge(
                "headroom_agent_be_cpu_budget_cores",
                "CPU that BE pods may use together.",
            )?,
            cpu_usage: gauge(
                "headroom_agent_be_cpu_usage_cores",
                "CPU that BE pods used in the last second.",
            )?,
            memory_budget: gauge(
                "headroom_agent_be_memory_budget_bytes",
                "Memory that BE pods may hold together.",
            )?,
            working_set: gauge(
                "headroom_agent_be_memory_working_set_bytes",
                "Memory that BE pods hold.",
            )?,
            utilization: gauge(
                "headroom_agent_memory_utilization_ratio",
                "The share of memory in use that is compared with the watermark.",
            )?,
            offered_cpu: metrics.gauges(
                "node_overquota_cpu_allocatable",
                "The node's be-cpu, in millicores.",
                &["node_name"],
            )?,
            offered_memory: metrics.gauges(
                "node_overquota_memory_allocatable",
                "The node's be-memory, in bytes.",
                &["node_name"],
            )?,
            node: node.into(),
            pods: Arc::default(),
        };
        agent.register_pod_gauges(metrics)?;
        Ok(agent)
    }

    fn register_pod_gauges(&self, metrics: &Metrics) -> Result<()> {
        let with_level = ["namespace", "pod_name", "node", "type"];
        let plain = &with_level[..3];
        let register = |name, help, labels: &[&str], figure: fn(&PodFigures) -> Option<f64>| {
            let (pods, node, count) = (self.pods.clone(), self.node.clone(), labels.len());
            metrics.register(Snapshot::gauges(name, help, labels, move |gauges| {
                for pod in pods.lock().iter() {
                    if let Some(value) = figure(pod) {
                        let values = [&pod.namespace, &pod.name, node.as_str(), pod.level];
                        gauges.add(&values[..count], value);
                    }
                }
            })?)
        };
        register(
            "pod_overquota_cpu_request",
            "A BE pod's be-cpu request, in millicores.",
            plain,
            |pod| Some(pod.be_requests?.cpu.0 as f64),
        )?;
        register(
            "pod_overquota_memory_request",
            "A BE pod's be-memory request, in bytes.",
            plain,
            |pod| Some(pod.be_requests?.memory.0 as f64),
        )?;
        register(
            "pod_cpu_usage_by_colocation",
            "Cores that a pod uses, by type (HLS, LS, BE, None). Renewed with each report.",
            &with_level,
            |pod| Some(pod.cpu?.cores()),
        )?;
        register(
            "pod_memory_usage_by_colocation",
            "Bytes that a pod uses, page cache included, by type (HLS, LS, BE, None). Renewed with each report.",
            &with_level,
            |pod| Some(pod.memory?.0 as f64),
        )
    }

    pub fn show_state(&self, enforcing: bool, cpu_pressure: bool, memory_pressure: bool) {
        self.enforcing.set(enforcing.into());
        for (resource, pressed) in [("cpu", cpu_pressure), ("memory", memory_pressure)] {
            self.pressure
                .with_label_values(&[resource])
                .set(pressed.into());
        }
    }

    pub fn show_node(&self, memory: Pools, budget: Resources, pods: &[Borrower]) {
        let used = |pod: &Borrower| Resources::new(pod.cpu.used, pod.memory.used);
        let used: Resources = pods.iter().map(used).sum();
        self.be_pods.set(pods.len() as f64);
        self.cpu_budget.set(budget.cpu.cores());
        self.cpu_usage.set(used.cpu.cores());
        self.memory_budget.set(budget.memory.0 as f64);
        self.working_set.set(used.memory.0 as f64);
        self.utilization.set(memory.fullest().utilization());
    }

    pub fn show_throttles<'a>(
        &self,
        throttles: &[Throttle],
        disks: impl Iterator<Item = (&'a str, Bytes)>,
    ) {
        self.throttled.reset();
        self.disk_limit.reset();
        for throttle in throttles {
            self.throttled
                .with_label_values(&throttle.labels())
                .set(1.0);
        }
        for (device, limit) in disks {
            self.disk_limit
                .with_label_values(&[device])
                .set(limit.0 as f64);
        }
    }

    pub fn show_offer(&self, offer: Resources) {
        for (gauges, amount) in [
            (&self.offered_cpu, offer.cpu.0),
            (&self.offered_memory, offer.memory.0),
        ] {
            gauges.with_label_values(&[&self.node]).set(amount as f64);
        }
    }

    pub fn show_pods(&self, pods: &mut Pods) {
        let figures = pods.iter_mut().map(|pod| {
            let (spec, cgroup) = (&pod.spec, pod.cgroup.as_ref());
            let level = if spec.is_be {
                Some(QosLevel::Be)
            } else {
                spec.level
            };
            PodFigures {
                namespace: spec.namespace.clone(),
                name: spec.name.clone(),
                level: level.map_or("None", QosLevel::as_str),
                be_requests: spec.is_be.then_some(spec.amounts.requests),
                cpu: cgroup.and_then(|cgroup| pod.reported_cpu.read(cgroup)),
                memory: cgroup.and_then(|cgroup| cgroup.memory_usage().ok()),
            }
        });
        let figures = figures.collect();
        *self.pods.lock() = figures;
    }
}

//! The NPU operator's metrics.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use prometheus::{GaugeVec, IntCounterVec};

use super::{
    component::Component,
    fault_report::Severity,
    health::Verdict,
    plan::Plan,
    status::{COMPONENT_STATES, READY},
    upgrade_record::State,
};
use crate::{api::npu::status::PolicyStatus, runtime::metrics::Metrics};

pub struct NpuMetrics {
    pub reconciles: IntCounterVec,
    ready: GaugeVec,
    components: GaugeVec,
    nodes: GaugeVec,
    upgrades: GaugeVec,
    health: GaugeVec,
    faults: GaugeVec,
    quarantined: GaugeVec,
    quarantine_halted: GaugeVec,
    /// The labels of the series in `faults`.
    shown_faults: Mutex<BTreeSet<[String; 5]>>,
}

impl NpuMetrics {
    pub fn new(metrics: &Metrics) -> prometheus::Result<Self> {
        Ok(Self { shown_faults: Mutex::default(),
            reconciles: metrics.counters(
                "headroom_npu_reconciles_total",
                "Reconciles of the NPUClusterPolicy, by result: success or error.",
                &["result"],
            )?,
            ready: metrics.gauges(
                "headroom_npu_policy_ready",
                "1 while the NPUClusterPolicy is Ready. Like the other NPU gauges, only the leader serves it, and only while a policy exists.",
                &[],
            )?,
            components: metrics.gauges(
                "headroom_npu_component_state",
                "1 for the state that a component is in, and 0 for the others: pending, deploying, running, terminated or unmanaged.",
                &["component", "state"],
            )?,
            nodes: metrics.gauges("headroom_npu_nodes", "NPU nodes that are ready, not-ready or skipped.", &["state"])?,
            upgrades: metrics.gauges(
                "headroom_npu_upgrade_nodes",
                "NPU nodes by upgrade state: idle, pending, waiting-for-jobs, evicting, stopping, replacing-driver, validating or failed.", &["state"])?,
            health: metrics.gauges("headroom_npu_health_nodes", "Served NPU nodes that are healthy, unhealthy or unknown, as in their condition NPUHealthy.", &["state"])?,
            faults: metrics.gauges(
                "headroom_npu_fault",
                "1 for each fault that a node's device plugin or nodeD reports, with Huawei's code and level. The kind is chip, node, network or minor; all but the last make NPUHealthy False.",
                &["node", "device", "code", "level", "kind"],
            )?,
            quarantined: metrics.gauges("headroom_npu_quarantined_nodes", "NPU nodes that have the quarantine's taint.", &[])?,
            quarantine_halted: metrics.gauges("headroom_npu_quarantine_halted", "1 while more nodes are faulty than quarantine.maxNodes allows.", &[])?,
        })
    }

    pub fn show(&self, status: &PolicyStatus, plan: &Plan) {
        self.ready
            .with_label_values::<&str>(&[])
            .set(f64::from(status.phase == READY));
        for (component, status) in Component::ALL.iter().zip(&status.component_statuses) {
            for state in COMPONENT_STATES {
                let gauge = self
                    .components
                    .with_label_values(&[component.name(), state]);
                gauge.set(f64::from(status.state.r#type == state));
            }
        }
        let nodes = status.nodes;
        let busy = nodes.upgrade_pending + nodes.upgrading + nodes.upgrade_failed;
        for (gauges, state, count) in [
            (&self.nodes, "ready", nodes.ready),
            (&self.nodes, "skipped", nodes.skipped),
            (
                &self.nodes,
                "not-ready",
                nodes.total - nodes.ready - nodes.skipped,
            ),
            (&self.upgrades, "pending", nodes.upgrade_pending),
            (&self.upgrades, "idle", nodes.total - busy),
        ] {
            gauges.with_label_values(&[state]).set(count.into());
        }
        let records: Vec<_> = plan
            .nodes
            .iter()
            .filter_map(|node| node.facts.upgrade())
            .collect();
        for state in State::ALL {
            let count = records.iter().filter(|it| it.state == state).count();
            self.upgrades
                .with_label_values(&[state.name()])
                .set(count as f64);
        }
        self.quarantined
            .with_label_values::<&str>(&[])
            .set(nodes.quarantined.into());
        self.quarantine_halted
            .with_label_values::<&str>(&[])
            .set(plan.quarantine.halt.is_some().into());
        self.show_health(plan);
    }

    fn show_health(&self, plan: &Plan) {
        for (verdict, state) in [
            (Verdict::Healthy, "healthy"),
            (Verdict::Unhealthy, "unhealthy"),
            (Verdict::Unknown, "unknown"),
        ] {
            let count = plan
                .health
                .iter()
                .flatten()
                .filter(|it| it.verdict == verdict)
                .count();
            self.health.with_label_values(&[state]).set(count as f64);
        }
        let mut current = BTreeSet::new();
        for (node, health) in plan.nodes.iter().zip(&plan.health) {
            for fault in health.iter().flat_map(|it| &it.faults) {
                let kind = match fault.severity {
                    Severity::ChipFailed | Severity::ChipFailing => "chip",
                    Severity::Node => "node",
                    Severity::Network => "network",
                    Severity::Minor => "minor",
                };
                current.insert(
                    [
                        &*node.facts.name,
                        &fault.device,
                        &fault.code,
                        &fault.level,
                        kind,
                    ]
                    .map(String::from),
                );
            }
        }
        // Not a reset, in which a scrape could miss a fault and so restart its alert.
        let mut shown = self.shown_faults.lock();
        for ended in shown.difference(&current) {
            let _ = self.faults.remove_label_values(ended);
        }
        for labels in &current {
            self.faults.with_label_values(labels).set(1.0);
        }
        *shown = current;
    }

    /// Removes the gauges, once the policy has gone or another replica leads.
    pub fn clear(&self) {
        for gauges in [
            &self.ready,
            &self.components,
            &self.nodes,
            &self.upgrades,
            &self.health,
            &self.faults,
            &self.quarantined,
            &self.quarantine_halted,
        ] {
            gauges.reset();
        }
    }
}

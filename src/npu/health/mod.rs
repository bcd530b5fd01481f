//! Each node's health, from the reports of its device plugin and its nodeD. Pure.

pub mod quarantine;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::{
    component::Component,
    fault_report::{Fault, FaultReport, Severity, Source},
    node_stack::NodeStack,
};
use crate::api::npu::{keys, node::Condition};

const NO_REPORT: &str = "NoReport";
pub const UNREADABLE_REPORT: &str = "UnreadableReport";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Healthy,
    Unhealthy,
    Unknown,
}

#[derive(Debug)]
pub struct Health<'a> {
    pub verdict: Verdict,
    pub reason: &'static str,
    pub message: String,
    /// The gravest first.
    pub faults: Vec<&'a Fault>,
}

impl Health<'_> {
    /// Whether new pods should stay away from the node.
    pub fn calls_for_quarantine(&self) -> bool {
        self.faults.iter().any(|it| it.severity <= Severity::Node)
    }

    /// The condition for the Node. One that has never had a report gets none.
    pub fn condition(&self, node: &NodeStack) -> Option<Condition> {
        let status = match self.verdict {
            Verdict::Healthy => "True",
            Verdict::Unhealthy => "False",
            Verdict::Unknown => "Unknown",
        };
        (self.reason != NO_REPORT || node.facts.health.is_some()).then(|| Condition {
            r#type: keys::HEALTH_CONDITION.into(),
            status: status.into(),
            reason: self.reason.into(),
            message: self.message.clone(),
        })
    }
}

/// Returns one entry for each node: `None` unless it is served.
pub fn assess<'a>(
    nodes: &[NodeStack],
    reports: impl Iterator<Item = &'a FaultReport>,
) -> Vec<Option<Health<'a>>> {
    let mut by_node = BTreeMap::<&str, Vec<&FaultReport>>::new();
    for report in reports {
        by_node.entry(&report.node).or_default().push(report);
    }
    let of = |node: &NodeStack| {
        let reports = by_node
            .get(node.facts.name.as_str())
            .map_or(&[][..], Vec::as_slice);
        node.is_served().then(|| assess_node(node, reports))
    };
    nodes.iter().map(of).collect()
}

/// A fault stands on any one readable report. Health takes all of them, and a running plugin.
fn assess_node<'a>(node: &NodeStack, reports: &[&'a FaultReport]) -> Health<'a> {
    let unknown = |reason, message: &str| Health {
        verdict: Verdict::Unknown,
        reason,
        message: message.into(),
        faults: Vec::new(),
    };
    if node
        .facts
        .upgrade()
        .is_some_and(|it| it.is_disturbed && it.driver.is_some())
    {
        let reason = if reports.is_empty() {
            NO_REPORT
        } else {
            "Upgrading"
        };
        return unknown(reason, "the driver is being replaced");
    }
    let mut faults: Vec<_> = reports
        .iter()
        .flat_map(|it| it.faults.iter().flatten())
        .collect();
    faults.sort();
    let unreadable = reports.iter().find_map(|report| {
        let (source, error) = (report.source, report.faults.as_ref().err()?);
        Some(format!(
            "ConfigMap {}/{}{} cannot be read: {error}",
            source.namespace(),
            source.prefix(),
            report.node
        ))
    });
    let plugin_is_down = !node.facts.is_ready
        || node
            .slot(Component::DevicePlugin)
            .is_some_and(|it| !it.is_ready());
    let (verdict, reason) = match (faults.first().map(|it| it.severity), unreadable) {
        (Some(Severity::ChipFailed | Severity::ChipFailing), _) => {
            (Verdict::Unhealthy, "ChipFault")
        }
        (Some(Severity::Node), _) => (Verdict::Unhealthy, "NodeFault"),
        (_, Some(message)) => return unknown(UNREADABLE_REPORT, &message),
        _ if reports.iter().all(|it| it.source != Source::DevicePlugin) => {
            return unknown(NO_REPORT, "the device plugin has written no report");
        }
        _ if plugin_is_down => {
            return unknown(
                "PluginNotReady",
                "the device plugin is not running, so its report may be old",
            );
        }
        (Some(Severity::Network), _) => (Verdict::Unhealthy, "NetworkFault"),
        (Some(Severity::Minor), _) => (Verdict::Healthy, "MinorFault"),
        (None, _) => (Verdict::Healthy, "NoFault"),
    };
    let message = match faults.as_slice() {
        [] => "no fault is reported".into(),
        faults => faults
            .iter()
            .map(|it| describe(it))
            .collect::<Vec<_>>()
            .join("; "),
    };
    Health {
        verdict,
        reason,
        message,
        faults,
    }
}

/// As in `Ascend910-3: 80E01801 (SeparateNPU)`.
fn describe(fault: &Fault) -> String {
    let Fault {
        device,
        code,
        level,
        severity,
    } = fault;
    let network = if *severity == Severity::Network {
        " network"
    } else {
        ""
    };
    let code = if code.is_empty() { "no code" } else { code };
    match level.as_str() {
        "" => format!("{device}{network}: {code}"),
        level => format!("{device}{network}: {code} ({level})"),
    }
}

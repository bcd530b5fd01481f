//! Which nodes are tainted, and which pods leave them. Pure.

use super::{Health, Verdict};
use crate::{
    api::npu::quarantine::Quarantine,
    npu::{
        fault_report::{Severity, chip_number},
        node_stack::NodeStack,
    },
};

#[derive(Debug, Default)]
pub struct QuarantinePlan {
    /// One for each node.
    pub steps: Vec<QuarantineStep>,
    /// Why the breaker has tripped, if it has.
    pub halt: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct QuarantineStep {
    pub is_tainted: bool,
    /// The pods on these chips are evicted.
    pub chips_to_clear: Vec<u32>,
}

/// Decides for each node. A taint stays until a report shows that the node has recovered.
///
/// Many faults at once more likely mean a bad driver or a bad report than bad chips, so past the
/// limit nothing is added, and no pod is evicted.
pub fn plan(policy: &Quarantine, nodes: &[NodeStack], health: &[Option<Health>]) -> QuarantinePlan {
    let is_suspect = |(node, health): (&NodeStack, &Option<Health>)| {
        policy.enabled
            && health.as_ref().is_some_and(|it| {
                it.calls_for_quarantine()
                    || it.verdict == Verdict::Unknown && node.facts.is_quarantined()
            })
    };
    let suspects = nodes
        .iter()
        .zip(health)
        .filter(|it| is_suspect(*it))
        .count();
    let limit = policy
        .max_nodes
        .clone()
        .unwrap_or_default()
        .of(health.iter().flatten().count());
    let is_halted = suspects > limit;
    let step = |(node, health): (&NodeStack, &Option<Health>)| {
        let was_tainted = node.facts.is_quarantined();
        let is_tainted = is_suspect((node, health)) && (was_tainted || !is_halted);
        // Only once the taint is there, or a pod's replacement could come straight back.
        let evicts = policy.evict && is_tainted && was_tainted && !is_halted;
        let faults = health.iter().flat_map(|it| &it.faults);
        let failed = faults.filter(|it| evicts && it.severity == Severity::ChipFailed);
        QuarantineStep {
            is_tainted,
            chips_to_clear: failed.filter_map(|it| chip_number(&it.device)).collect(),
        }
    };
    QuarantinePlan {
        steps: nodes.iter().zip(health).map(step).collect(),
        halt: is_halted.then(|| {
            format!("{suspects} nodes are faulty and quarantine.maxNodes allows {limit}, so no further node is tainted and no pod is evicted")
        }),
    }
}

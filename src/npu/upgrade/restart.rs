//! Replaces the outdated pods of the essential components while `autoUpgrade` is off.
//!
//! A DaemonSet's own rolling update can't leave out a node, so those DaemonSets never roll.

use super::steps::keeps_its_pods;
use crate::npu::{component::Component, node_stack::NodeStack, pod::PodFacts};

/// A component is down on at most one node in this many.
const NODES_PER_RESTART: usize = 4;

/// Returns the pods of `component` to remove now. No node is cordoned for this.
pub fn outdated_pods<'a>(
    component: Component,
    nodes: &[NodeStack<'a>],
    splits_dynamically: bool,
) -> Vec<&'a PodFacts> {
    let slots = || {
        let started = nodes.iter().filter(|it| it.facts.has_open_gate(component));
        started.filter_map(|node| Some((node, node.slot(component)?)))
    };
    let down = slots().filter(|(_, slot)| !slot.is_ready()).count();
    let budget = slots()
        .count()
        .div_ceil(NODES_PER_RESTART)
        .saturating_sub(down);
    let due = slots().filter(|(node, slot)| {
        slot.is_outdated
            && slot.untolerated_taint.is_none()
            && node.facts.is_ready
            && node.facts.upgrade().is_none()
            && !node.is_installing_driver()
            && !keeps_its_pods(node, splits_dynamically)
    });
    // One that is down anyway costs nothing.
    let (ready, mut removed): (Vec<_>, Vec<_>) = due
        .filter_map(|(_, slot)| slot.pod)
        .partition(|it| it.is_ready);
    removed.extend(ready.into_iter().take(budget));
    removed
}

//! Which nodes start their upgrade.

use super::steps::{BEING_CHECKED, Package, Rollout, Step};
use crate::npu::{
    node_stack::NodeStack,
    upgrade_record::{State, UpgradeRecord},
};

/// What an upgrade would cost the pods of a node. The lightest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Load {
    Idle,
    Evictable,
    /// It has a pod that is awaited, or that we won't evict.
    Busy,
}

/// How many nodes count towards each of the two limits.
#[derive(Clone, Copy)]
struct Usage {
    active: usize,
    unavailable: usize,
}

/// Starts as many pending nodes as the limits allow, and gives the others a blocker where one is
/// known. A node that only waits for its jobs gives way to one that needn't.
///
/// Limits count only what the Nodes already say, so a place that is freed in this pass is filled
/// in the next, after that write has succeeded.
pub fn start_nodes<'a>(rollout: &Rollout<'a>, nodes: &[NodeStack], steps: &mut [Step<'a>]) {
    let served = || nodes.iter().filter(|it| it.is_served());
    let is_out = |node: &NodeStack| node.facts.is_cordoned || node.facts.is_quarantined();
    let max_active = rollout.policy.max_parallel_upgrades.0 as usize;
    let max_unavailable = rollout
        .policy
        .max_unavailable
        .clone()
        .unwrap_or_default()
        .of(served().count());
    let fits = |usage: Usage, cost| {
        usage.active < max_active && (cost == 0 || usage.unavailable < max_unavailable)
    };
    let mut usage = Usage {
        active: nodes
            .iter()
            .filter(|it| it.facts.upgrade().is_some())
            .count(),
        unavailable: served()
            .filter(|it| it.facts.upgrade().is_some() || is_out(it) || !it.facts.is_ready)
            .count(),
    };

    let mut candidates = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if steps[index].is_pending {
            match can_start(rollout, node) {
                Ok(is_checked) => candidates.push((load(rollout, node), index, is_checked)),
                Err(blocker) => steps[index].blocker = Some(blocker),
            }
        }
    }
    candidates.sort_unstable();
    for (load, index, is_checked) in candidates {
        let node = &nodes[index];
        let cost = usize::from(!is_out(node));
        if fits(usage, cost) {
            // A node keeps its place during its check, or a busy one would overtake it.
            usage = Usage {
                active: usage.active + 1,
                unavailable: usage.unavailable + cost,
            };
            if is_checked {
                let record = UpgradeRecord::new(node.facts.is_cordoned, rollout.now);
                steps[index].record = rollout.begin(node, record).record;
            } else {
                steps[index].blocker = Some(BEING_CHECKED.into());
            }
            continue;
        }
        let gives_way = |(other, step): (&NodeStack, &Step)| {
            step.record.as_ref().is_some_and(|it| {
                let freed = usize::from(
                    !it.was_cordoned && !other.facts.is_quarantined() && other.facts.is_ready,
                );
                let after = Usage {
                    active: usage.active.saturating_sub(1),
                    unavailable: usage.unavailable.saturating_sub(freed),
                };
                it.state == State::WaitingForJobs
                    && !it.is_disturbed
                    && step.blocker.is_some()
                    && fits(after, cost)
            })
        };
        let waiter = (is_checked && load < Load::Busy)
            .then(|| nodes.iter().zip(&*steps).position(gives_way));
        if let Some(waiter) = waiter.flatten() {
            steps[waiter] = Step::default();
        } else if usage.active < max_active {
            steps[index].blocker = Some("maxUnavailable is reached".into());
        }
    }
}

/// Returns true if the node can start now, false while its package is being checked, or else its
/// blocker.
fn can_start(rollout: &Rollout, node: &NodeStack) -> Result<bool, String> {
    if !node.facts.is_ready {
        return Err("node not ready".into());
    }
    if let Some(taint) = node.slots.iter().find_map(|slot| slot.untolerated_taint) {
        return Err(format!(
            "taint {taint} would keep its pods from coming back"
        ));
    }
    if node.is_installing_driver() {
        return Err("a driver is being installed".into());
    }
    match rollout.package(node) {
        _ if !node.has_other_driver_than(rollout.driver) => Ok(true),
        Package::Usable => Ok(true),
        Package::BeingChecked => Ok(false),
        Package::InDoubt(why) | Package::Unusable(why) => Err(why),
    }
}

fn load(rollout: &Rollout, node: &NodeStack) -> Load {
    match rollout.surveyed_pods.get(&node.facts.name) {
        _ if !node.has_other_driver_than(rollout.driver) => Load::Idle,
        Some(pods) if pods.is_empty() => Load::Idle,
        Some(pods)
            if pods
                .iter()
                .all(|it| !it.is_awaited && it.protection.is_none()) =>
        {
            Load::Evictable
        }
        _ => Load::Busy,
    }
}

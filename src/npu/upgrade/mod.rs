//! Upgrades: which nodes start, and each one's next step. Pure, and all state is on the Nodes.

pub mod restart;
mod start;
mod steps;
#[cfg(test)]
mod tests;

pub use self::steps::{Rollout, Step};
use super::{node_stack::NodeStack, upgrade_record::State};

/// Returns one step for each node.
pub fn plan<'a>(rollout: &Rollout<'a>, nodes: &[NodeStack]) -> Vec<Step<'a>> {
    let records: Vec<_> = nodes.iter().map(|node| node.facts.upgrade()).collect();
    let is_halted = records.iter().flatten().any(|it| it.state == State::Failed);
    let mut steps: Vec<_> = (nodes.iter().zip(&records))
        .map(|(node, record)| match record {
            Some(record) => rollout.advance(node, record.clone(), is_halted),
            None => Step {
                is_pending: rollout.is_due(node),
                ..Step::default()
            },
        })
        .collect();
    let fails_now = |step: &Step| {
        step.record
            .as_ref()
            .is_some_and(|it| it.state == State::Failed)
    };
    if !is_halted && !steps.iter().any(fails_now) && rollout.templates_are_current {
        start::start_nodes(rollout, nodes, &mut steps);
    }
    for (node, step) in nodes.iter().zip(&mut steps) {
        step.checks_package = match &step.record {
            Some(record) => matches!(record.state, State::WaitingForJobs | State::Evicting),
            None => rollout.includes(node) && node.has_other_driver_than(rollout.driver),
        };
    }
    steps
}

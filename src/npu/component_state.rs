//! The state of each component, for the policy's status. Pure.

use serde_json::Value;

use super::{
    component::Component,
    node_stack::{NodeStack, Slot},
    object::{items, text},
    sync::SyncOutcome,
};
use crate::api::{
    npu::status::{ComponentState, ComponentStatus, PolicyStatus},
    text::some_of,
};

/// Returns the state of a component. It is unmanaged unless it has an outcome.
pub fn of(
    component: Component,
    outcomes: &[(Component, SyncOutcome)],
    nodes: &[NodeStack],
) -> ComponentState {
    let outcome = outcomes.iter().find(|(it, _)| *it == component);
    let (kind, reason, message) = match outcome.map(|(_, outcome)| outcome) {
        None => ("unmanaged", "ComponentUnmanaged", String::new()),
        Some(SyncOutcome::Failed(error)) => ("terminated", "ReconcileFailed", error.clone()),
        Some(SyncOutcome::Conflict(key)) => (
            "pending",
            "ComponentConflict",
            format!("{key} exists and is not this policy's: remove it, or set managed: false"),
        ),
        Some(SyncOutcome::Deferred(why)) => ("pending", "Reconciling", why.clone()),
        Some(SyncOutcome::AwaitsGates) => {
            ("pending", "Reconciling", "adopting its DaemonSet".into())
        }
        Some(SyncOutcome::Synced(workload)) => match lag(component, workload, nodes) {
            Some(lag) => ("deploying", "PodNotRunning", lag),
            None if component.is_per_node() && slots(component, nodes).next().is_none() => {
                ("pending", "NoNPUNodes", String::new())
            }
            None => ("running", "Reconciled", String::new()),
        },
    };
    ComponentState {
        r#type: kind.into(),
        reason: reason.into(),
        message,
    }
}

fn slots<'a>(
    component: Component,
    nodes: &'a [NodeStack<'a>],
) -> impl Iterator<Item = (&'a NodeStack<'a>, &'a Slot<'a>)> {
    nodes
        .iter()
        .filter_map(move |node| Some((node, node.slot(component)?)))
}

/// Says what keeps a workload from being rolled out.
fn lag(component: Component, workload: &Value, nodes: &[NodeStack]) -> Option<String> {
    if !component.is_per_node() {
        return deployment_lag(workload);
    }
    let behind = slots(component, nodes).filter(|(_, slot)| !slot.is_rolled_out());
    some_of(behind.map(|(node, slot)| format!("{} ({})", node.facts.name, node.obstacle(slot))))
        .map(|nodes| format!("not rolled out on {nodes}"))
}

fn deployment_lag(deployment: &Value) -> Option<String> {
    let status = &deployment["status"];
    let is_rolled_out = status["observedGeneration"] == deployment["metadata"]["generation"]
        && (["replicas", "updatedReplicas", "availableReplicas"].iter())
            .all(|count| status[count] == deployment["spec"]["replicas"]);
    if is_rolled_out {
        return None;
    }
    let refusal = items(&status["conditions"])
        .iter()
        .find(|it| it["type"] == "ReplicaFailure");
    let selector = deployment["spec"]["template"]["spec"]["nodeSelector"].as_object();
    let labels = selector
        .into_iter()
        .flatten()
        .map(|(key, value)| format!("{key}={}", text(value)));
    Some(match refusal {
        Some(refusal) => text(&refusal["message"]).into(),
        None => format!(
            "no pod is available yet on the nodes with {}",
            some_of(labels).unwrap_or_default()
        ),
    })
}

/// Pairs `state` with the one before its last change of type.
pub fn with_previous(
    before: &PolicyStatus,
    component: Component,
    state: ComponentState,
) -> ComponentStatus {
    let earlier = before
        .component_statuses
        .iter()
        .find(|it| it.name == component.path());
    let prev_state = earlier.and_then(|it| match it.state.r#type == state.r#type {
        true => it.prev_state.clone(),
        false => Some(ComponentState {
            message: String::new(),
            ..it.state.clone()
        }),
    });
    ComponentStatus {
        name: component.path().into(),
        state,
        prev_state,
    }
}

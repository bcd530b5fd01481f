//! The scheduling gate behind which a BE pod waits for room.

use serde_json::json;

use super::{context::Context, refusal::Refusal};
use crate::{
    api::{
        keys::{GATE, RELEASED_FOR, WAITING},
        pod::AdmissionPod,
        quota_scopes::Scoped,
    },
    runtime::webhook::{Patch, pointer},
};

/// Gates the pod, unless nothing would lift the gate. A pod that names its node can't have one.
pub fn set(pod: &AdmissionPod, context: &Context<'_>, patch: &mut Patch) {
    let (at, ours) = (pointer!["spec", "schedulingGates"], json!({"name": GATE}));
    match (
        pod.gate(),
        context.ledger.rules.gates && pod.spec.node_name.is_empty(),
    ) {
        (None, true) if pod.spec.scheduling_gates.is_empty() => patch.set(at, json!([ours])),
        (None, true) => patch.set(at.with_trailing_token("-"), ours),
        (Some(index), false) => patch.remove(at.with_trailing_token(index)),
        _ => {}
    }
    // A copy of another pod brings that one's along.
    for key in [WAITING, RELEASED_FOR] {
        if pod.annotation(key).is_some() {
            patch.remove(pointer!["metadata", "annotations", key]);
        }
    }
}

/// Refuses a BE pod that a quota counts, if it is not `gated`.
pub fn check(pod: Scoped<'_>, gated: bool, context: &Context<'_>) -> Result<(), Refusal> {
    if gated {
        return Ok(());
    }
    let quotas = context.ledger.quotas_in(context.namespace);
    let counting = quotas.iter().find(|quota| quota.scopes.include(pod));
    counting.map_or(Ok(()), |quota| {
        Err(Refusal::PastTheGate(quota.name.clone()))
    })
}

/// The pod as quotas will see it, with `class` in place of its own if there is one.
pub fn scoped<'a>(
    pod: &'a AdmissionPod,
    class: Option<&'a str>,
    is_best_effort: bool,
) -> Scoped<'a> {
    Scoped {
        class: class.unwrap_or(&pod.spec.priority_class_name),
        is_best_effort,
        has_deadline: pod.spec.active_deadline_seconds.is_some(),
    }
}

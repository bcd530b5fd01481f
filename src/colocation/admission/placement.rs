//! A pod's priority, and the nodes that it may run on.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{NodeAffinity, NodeSelectorRequirement, NodeSelectorTerm};
use serde_json::{json, value::RawValue};

use super::refusal::{Refusal, parse_field};
use crate::{
    api::{keys::COLOCATION_LABEL, pod::AdmissionPod},
    model::qos::QosLevel,
    runtime::webhook::{Patch, pointer},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Gives the pod its level's PriorityClass. `default_classes` are those that the API server gives to a pod that names none.
pub fn prioritize(
    pod: &AdmissionPod,
    level: QosLevel,
    default_classes: &BTreeSet<String>,
    patch: &mut Patch,
) -> Result<(), Refusal> {
    let (wanted, short) = match level {
        QosLevel::Hls => ("priority-hls", "hls"),
        QosLevel::Ls => ("priority-ls", "ls"),
        QosLevel::Be => ("priority-be", "be"),
    };
    let found = pod.spec.priority_class_name.as_str();
    if found == wanted || found == short {
        return Ok(());
    }
    if !found.is_empty() && !default_classes.contains(found) {
        return Err(Refusal::PriorityClass {
            found: found.into(),
            level,
            wanted,
        });
    }
    patch.set(pointer!["spec", "priorityClassName"], wanted);
    // The API server filled these in for the old class. It does so again after any change.
    patch.clear(pointer!["spec", "priority"]);
    patch.clear(pointer!["spec", "preemptionPolicy"]);
    Ok(())
}

/// Adds `COLOCATION_LABEL In [true]` to the pod's required node affinity. Terms are ORed, so it goes
/// into each. An empty term matches no node, and is left so.
pub fn require_colocation_node(pod: &AdmissionPod, patch: &mut Patch) -> Result<(), Refusal> {
    let ours = NodeSelectorRequirement {
        key: COLOCATION_LABEL.into(),
        operator: "In".into(),
        values: Some(vec!["true".into()]),
    };
    let only_ours = || json!({"nodeSelectorTerms": [{"matchExpressions": [ours]}]});
    let affinity: BTreeMap<String, Box<RawValue>> =
        parse_field("spec.affinity", &pod.spec.affinity)?;
    let node_affinity: Option<NodeAffinity> = match affinity.get("nodeAffinity") {
        Some(json) => parse_field("spec.affinity", json)?,
        None => None,
    };
    let at = pointer!["spec", "affinity", "nodeAffinity"];
    let Some(node_affinity) = node_affinity else {
        if affinity.is_empty() {
            patch.set(pointer!["spec", "affinity"], json!({}));
        }
        patch.set(at, json!({REQUIRED: only_ours()}));
        return Ok(());
    };
    let required = node_affinity.required_during_scheduling_ignored_during_execution;
    let terms = required.unwrap_or_default().node_selector_terms;
    if terms.iter().all(is_empty) {
        patch.set(at.with_trailing_token(REQUIRED), only_ours());
    }
    for (index, term) in terms.iter().enumerate().filter(|(_, term)| !is_empty(term)) {
        let at = at.concat(&pointer![
            REQUIRED,
            "nodeSelectorTerms",
            index,
            "matchExpressions"
        ]);
        match &term.match_expressions {
            None => patch.set(at, json!([ours])),
            Some(present) if present.contains(&ours) => {}
            Some(_) => patch.set(at.with_trailing_token("-"), json!(ours)),
        }
    }
    Ok(())
}

fn is_empty(term: &NodeSelectorTerm) -> bool {
    let mut requirements = term.match_expressions.iter().chain(&term.match_fields);
    requirements.all(Vec::is_empty)
}

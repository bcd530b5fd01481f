//! The nodes that a BE pod may run on.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeAffinity, NodeSelectorRequirement, NodeSelectorTerm};
use serde_json::{json, value::RawValue};

use super::refusal::{Refusal, parse_field};
use crate::{
    api::{
        constraints::{Constraints, is_empty},
        keys::COLOCATION_LABEL,
        node::labels_of,
        pod::AdmissionPod,
    },
    model::state::SharedState,
    runtime::webhook::{Patch, pointer},
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

type Affinity = BTreeMap<String, Box<RawValue>>;

/// Adds `COLOCATION_LABEL In [true]` to the pod's required node affinity. Terms are ORed, so it goes
/// into each. An empty term matches no node, and is left so.
pub fn require_colocation_node(pod: &AdmissionPod, patch: &mut Patch) -> Result<(), Refusal> {
    let ours = NodeSelectorRequirement {
        key: COLOCATION_LABEL.into(),
        operator: "In".into(),
        values: Some(vec!["true".into()]),
    };
    let only_ours = || json!({"nodeSelectorTerms": [{"matchExpressions": [ours]}]});
    let affinity: Affinity = parse_field("spec.affinity", &pod.spec.affinity)?;
    let at = pointer!["spec", "affinity", "nodeAffinity"];
    let Some(terms) = required_terms(&affinity)? else {
        if affinity.is_empty() {
            patch.set(pointer!["spec", "affinity"], json!({}));
        }
        patch.set(at, json!({REQUIRED: only_ours()}));
        return Ok(());
    };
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

/// Checks that a pod which picks its nodes picks a colocation node among them.
pub fn check_colocation_node_fits(pod: &AdmissionPod, state: &SharedState) -> Result<(), Refusal> {
    let (constraints, node_name) = (Constraints::of(pod), pod.spec.node_name.as_str());
    if node_name.is_empty() && !constraints.picks_nodes() {
        return Ok(());
    }
    let fits = |name: &str| {
        let state = state.read();
        let facts = state.node(name).and_then(|node| node.facts.as_ref());
        facts.is_some_and(|it| it.colocation && constraints.selects(name, &labels_of(it)))
    };
    let names = match node_name {
        "" => state.read().node_names(),
        name => vec![name.into()],
    };
    let has_node = names.iter().any(|name| fits(name));
    has_node.then_some(()).ok_or(Refusal::NoColocationNode)
}

/// The terms of the required node affinity. `None` if there is no `nodeAffinity` at all.
fn required_terms(affinity: &Affinity) -> Result<Option<Vec<NodeSelectorTerm>>, Refusal> {
    let json = affinity
        .get("nodeAffinity")
        .map_or(RawValue::NULL, Box::as_ref);
    let node_affinity: Option<NodeAffinity> = parse_field("spec.affinity", json)?;
    let required = node_affinity.map(|it| it.required_during_scheduling_ignored_during_execution);
    Ok(required.map(|selector| selector.unwrap_or_default().node_selector_terms))
}

//! The nodes that a BE pod may run on.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeAffinity, NodeSelectorRequirement, NodeSelectorTerm};
use serde_json::{json, value::RawValue};

use super::{
    profiles::Labels,
    refusal::{Refusal, parse_field},
};
use crate::{
    api::{keys::COLOCATION_LABEL, node::labels_of, pod::AdmissionPod},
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
    let selector: Labels = parse_field("spec.nodeSelector", &pod.spec.node_selector)?;
    let terms = required_terms(&parse_field("spec.affinity", &pod.spec.affinity)?)?;
    let terms = terms.unwrap_or_default();
    let node_name = pod.spec.node_name.as_str();
    if node_name.is_empty() && selector.is_empty() && terms.is_empty() {
        return Ok(());
    }
    let fits = |name: &str| {
        let state = state.read();
        let facts = state.node(name).and_then(|node| node.facts.as_ref());
        facts.filter(|facts| facts.colocation).is_some_and(|facts| {
            let labels = labels_of(facts);
            (selector.iter()).all(|(key, value)| labels.get(key) == Some(value))
                && (terms.is_empty() || terms.iter().any(|term| selects(term, name, &labels)))
        })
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

/// Whether `term` matches a node. The only field that a term can name is the node's name.
fn selects(term: &NodeSelectorTerm, name: &str, labels: &Labels) -> bool {
    let label = |key| labels.get(key).map(String::as_str);
    !is_empty(term)
        && (term.match_fields.iter().flatten()).all(|it| is_met(it, Some(name)))
        && (term.match_expressions.iter().flatten()).all(|it| is_met(it, label(&it.key)))
}

fn is_met(requirement: &NodeSelectorRequirement, value: Option<&str>) -> bool {
    let mut listed = requirement.values.iter().flatten().map(String::as_str);
    let number = |text: Option<&str>| text?.parse::<i64>().ok();
    match requirement.operator.as_str() {
        "In" => listed.any(|it| Some(it) == value),
        "NotIn" => listed.all(|it| Some(it) != value),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => number(value)
            .zip(number(listed.next()))
            .is_some_and(|(has, bound)| has > bound),
        "Lt" => number(value)
            .zip(number(listed.next()))
            .is_some_and(|(has, bound)| has < bound),
        _ => false,
    }
}

fn is_empty(term: &NodeSelectorTerm) -> bool {
    let mut requirements = term.match_expressions.iter().chain(&term.match_fields);
    requirements.all(Vec::is_empty)
}

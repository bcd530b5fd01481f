//! A pod's priority, and the nodes that it may run on.

use std::collections::BTreeSet;

use super::{
    patch::Patch,
    pod::{Expression, Pod, Term},
    refusal::Refusal,
};
use crate::{api::keys::COLOCATION_LABEL, model::qos::QosLevel};

const REQUIRED: &str = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution";

/// `COLOCATION_LABEL In [true]`. `Exists` would match a node that is labelled `false`.
const ON_COLOCATION_NODE: &str =
    r#"{"key":"node.openfuyao.com/colocation","operator":"In","values":["true"]}"#;

/// `default_classes` are those that the API server gives to a pod that names none.
pub fn prioritize(
    pod: &Pod,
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
    patch.set("/spec/priorityClassName", wanted);
    // The API server filled these in for the old class. It does so again after any change.
    if pod.spec.priority.is_some() {
        patch.remove("/spec/priority");
    }
    if pod.spec.preemption_policy.is_some() {
        patch.remove("/spec/preemptionPolicy");
    }
    Ok(())
}

/// Terms are ORed, so the requirement goes into each. An empty term matches no node, and is left so.
pub fn require_colocation_node(pod: &Pod, patch: &mut Patch) {
    let only_ours =
        || format!(r#"{{"nodeSelectorTerms":[{{"matchExpressions":[{ON_COLOCATION_NODE}]}}]}}"#);
    let required = || {
        format!(
            r#"{{"requiredDuringSchedulingIgnoredDuringExecution":{}}}"#,
            only_ours()
        )
    };
    let Some(affinity) = &pod.spec.affinity else {
        return patch.set_json(
            "/spec/affinity",
            &format!(r#"{{"nodeAffinity":{}}}"#, required()),
        );
    };
    let Some(node_affinity) = &affinity.node_affinity else {
        return patch.set_json("/spec/affinity/nodeAffinity", &required());
    };
    let terms = node_affinity.required.as_ref();
    let terms = terms.map_or(&[][..], |selector| &selector.terms);
    if terms.iter().all(is_empty) {
        return patch.set_json(REQUIRED, &only_ours());
    }
    for (index, term) in terms.iter().enumerate().filter(|(_, term)| !is_empty(term)) {
        let at = format_args!("{REQUIRED}/nodeSelectorTerms/{index}/matchExpressions");
        if term.match_expressions.is_empty() {
            patch.set_json(at, &format!("[{ON_COLOCATION_NODE}]"));
        } else if !term.match_expressions.iter().any(is_ours) {
            patch.set_json(format_args!("{at}/-"), ON_COLOCATION_NODE);
        }
    }
}

fn is_empty(term: &Term) -> bool {
    term.match_expressions.is_empty() && term.match_fields.is_empty()
}

fn is_ours(expression: &Expression) -> bool {
    expression.key == COLOCATION_LABEL
        && expression.operator == "In"
        && expression.values == ["true"]
}

//! A pod's own rules about the nodes that it may run on.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, NodeSelectorRequirement, NodeSelectorTerm, Toleration};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::pod::Pod;

pub type Labels = BTreeMap<String, String>;

/// The rules that depend on the node alone. Those about other pods, volumes and devices are left
/// to the scheduler.
#[derive(Debug, Default, PartialEq)]
pub struct Constraints {
    selector: Labels,
    terms: Vec<NodeSelectorTerm>,
    tolerations: Vec<Toleration>,
}

impl Constraints {
    pub fn of<Raw>(pod: &Pod<Raw>) -> Self {
        // The API server refuses a pod in which one of them is malformed.
        fn parsed<T: Default + DeserializeOwned>(json: &RawValue) -> T {
            serde_json::from_str(json.get()).unwrap_or_default()
        }
        let affinity = parsed::<Affinity>(&pod.spec.affinity).node_affinity;
        let required =
            affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution);
        Self {
            selector: parsed(&pod.spec.node_selector),
            terms: required.unwrap_or_default().node_selector_terms,
            tolerations: parsed(&pod.spec.tolerations),
        }
    }

    pub fn picks_nodes(&self) -> bool {
        !self.selector.is_empty() || !self.terms.is_empty()
    }

    pub fn selects(&self, name: &str, labels: &Labels) -> bool {
        let mut terms = self.terms.iter();
        (self.selector.iter()).all(|(key, value)| labels.get(key) == Some(value))
            && (self.terms.is_empty() || terms.any(|term| selects(term, name, labels)))
    }

    pub fn tolerates(&self, [key, value, effect]: &[Box<str>; 3]) -> bool {
        self.tolerations.iter().any(|it| {
            let [own_key, own_value, own_effect, operator] =
                [&it.key, &it.value, &it.effect, &it.operator]
                    .map(|it| it.as_deref().unwrap_or_default());
            (own_key.is_empty() || own_key == &**key)
                && (own_effect.is_empty() || own_effect == &**effect)
                // Any operator but these two is left to the scheduler.
                && (!matches!(operator, "" | "Equal") || own_value == &**value)
        })
    }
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

pub fn is_empty(term: &NodeSelectorTerm) -> bool {
    let mut requirements = term.match_expressions.iter().chain(&term.match_fields);
    requirements.all(Vec::is_empty)
}

//! What we want on a Node, and the patches that get it there without touching a user's values.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{node::NodeFacts, upgrade_record::UpgradeRecord, written::Written};
use crate::{
    api::npu::{keys, node::Condition},
    model::time::Moment,
};

type Pairs = BTreeMap<String, String>;

/// Our labels, annotations, cordon and taint. The default is a node with none of them.
#[derive(Debug, Default)]
pub struct DesiredNode {
    pub labels: Pairs,
    pub annotations: Pairs,
    /// A node is cordoned for as long as it has one.
    pub upgrade: Option<UpgradeRecord>,
    pub is_quarantined: bool,
}

impl DesiredNode {
    pub fn label(&mut self, key: impl Into<String>, value: impl Into<String>) {
        self.labels.insert(key.into(), value.into());
    }

    pub fn annotate(&mut self, key: &str, value: impl Into<String>) {
        self.annotations.insert(key.into(), value.into());
    }

    /// Returns a merge patch, unless the node is already so. It is valid only for the version of
    /// the Node that `node` was read from.
    pub fn patch_for(mut self, node: &NodeFacts) -> Option<Value> {
        let cordon = match self.upgrade.take() {
            Some(record) => {
                self.label(keys::UPGRADE_STATE, record.state.name());
                self.annotate(keys::UPGRADE, json!(record).to_string());
                self.annotate(keys::NO_SCALE_DOWN, "true");
                self.annotate(keys::NO_DISRUPTION, "true");
                true
            }
            None => node.is_cordoned && node.upgrade().is_none_or(|it| it.was_cordoned),
        };
        let before = Written::read(&node.annotations);
        let written = Written {
            labels: merge_shared(
                &keys::SHARED_LABELS,
                &node.labels,
                &before.labels,
                &mut self.labels,
            ),
            annotations: merge_shared(
                &keys::SHARED_ANNOTATIONS,
                &node.annotations,
                &before.annotations,
                &mut self.annotations,
            ),
        };
        if written != Written::default() {
            let unchanged = node
                .annotations
                .get(keys::WRITTEN)
                .filter(|_| written == before);
            self.annotate(
                keys::WRITTEN,
                unchanged
                    .cloned()
                    .unwrap_or_else(|| json!(written).to_string()),
            );
        }
        let labels = changes(&node.labels, &self.labels);
        let annotations = changes(&node.annotations, &self.annotations);
        let mut spec = Map::new();
        if cordon != node.is_cordoned {
            spec.insert("unschedulable".into(), json!(cordon.then_some(true)));
        }
        if self.is_quarantined != node.is_quarantined() {
            let others = node
                .taints
                .iter()
                .filter(|it| it.key != keys::QUARANTINE_TAINT);
            let ours = self
                .is_quarantined
                .then(|| json!({"key": keys::QUARANTINE_TAINT, "effect": "NoSchedule"}));
            spec.insert(
                "taints".into(),
                others.map(|it| json!(it)).chain(ours).collect(),
            );
        }
        (!labels.is_empty() || !annotations.is_empty() || !spec.is_empty()).then(
            || json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec}),
        )
    }
}

/// Returns a strategic merge patch that sets or removes the condition `NPUHealthy`, unless the
/// node is already so. It leaves the kubelet's conditions alone.
pub fn condition_patch(node: &NodeFacts, wanted: Option<&Condition>, now: Moment) -> Option<Value> {
    let current = node.health.as_ref();
    let condition = match wanted {
        _ if wanted == current => return None,
        None => json!({"type": keys::HEALTH_CONDITION, "$patch": "delete"}),
        Some(Condition {
            r#type,
            status,
            reason,
            message,
        }) => {
            let mut condition = json!({"type": r#type, "status": status, "reason": reason, "message": message, "lastHeartbeatTime": now});
            if current.is_none_or(|it| it.status != *status) {
                condition["lastTransitionTime"] = json!(now);
            }
            condition
        }
    };
    Some(json!({"status": {"conditions": [condition]}}))
}

/// Puts the user's values into `wanted`, and returns the shared ones that are ours.
fn merge_shared(shared: &[&str], current: &Pairs, written: &Pairs, wanted: &mut Pairs) -> Pairs {
    let mut ours = Pairs::new();
    for &key in shared {
        match (current.get(key), wanted.get(key)) {
            (Some(value), _) if written.get(key) != Some(value) => {
                wanted.insert(key.into(), value.clone())
            }
            (_, Some(value)) => ours.insert(key.into(), value.clone()),
            (_, None) => None,
        };
    }
    ours
}

/// Returns the part of a merge patch that changes or removes those of our keys that differ.
fn changes(current: &Pairs, wanted: &Pairs) -> Map<String, Value> {
    let is_ours = |key: &str| {
        !key.starts_with(keys::PREFIX)
            || key.starts_with(keys::GATE_PREFIX)
            || [
                keys::DRIVER_VERSION,
                keys::UPGRADE_STATE,
                keys::UPGRADE,
                keys::WRITTEN,
            ]
            .contains(&key)
    };
    (current.keys().chain(wanted.keys()))
        .filter(|key| current.get(*key) != wanted.get(*key) && is_ours(key))
        .map(|key| (key.clone(), json!(wanted.get(key))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::npu::node::tests::node;

    fn marked(object: &mut Value, accelerator: Option<&str>) -> Value {
        let mut marks = DesiredNode::default();
        if let Some(accelerator) = accelerator {
            marks.label(keys::ACCELERATOR, accelerator);
            marks.label(keys::NODED_ENABLE, "on");
        }
        if let Some(patch) = marks.patch_for(&node(object.clone())) {
            json_patch::merge(object, &patch);
        }
        object["metadata"]["labels"].clone()
    }

    #[test]
    fn only_our_own_values_are_changed_or_removed() {
        let users = json!({"nodeDEnable": "off", keys::SKIP_UPGRADE: "true"});
        let mut object = json!({"metadata": {"labels": users}});
        assert_eq!(marked(&mut object, Some("a"))["accelerator"], "a");
        assert_eq!(marked(&mut object, Some("b"))["accelerator"], "b");
        assert_eq!(marked(&mut object, None), users);
        assert_eq!(object["metadata"]["annotations"], json!({}));

        marked(&mut object, Some("a"));
        object["metadata"]["labels"]["accelerator"] = json!("mine");
        assert_eq!(marked(&mut object, Some("a"))["accelerator"], "mine");
        assert_eq!(marked(&mut object, None)["accelerator"], "mine");
    }
}

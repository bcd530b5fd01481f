//! The parts of a Node that the NPU operator needs.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Taint};
use kube::{Resource, api::ObjectMeta};
use serde::Deserialize;

use super::keys;
use crate::api::slim;

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = Node)]
pub struct NpuNode {
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    conditions: Vec<Condition>,
    pub node_info: Info,
    capacity: BTreeMap<String, String>,
    allocatable: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Info {
    pub architecture: String,
    pub container_runtime_version: String,
}

/// A condition without its times, which change with each heartbeat.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|it| it.r#type == kind)
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready")
            .is_some_and(|it| it.status == "True")
    }

    /// Whether a device plugin has registered chips, healthy or not.
    pub fn has_chips(&self) -> bool {
        has_npus(&self.capacity)
    }

    pub fn has_allocatable_chips(&self) -> bool {
        has_npus(&self.allocatable)
    }
}

fn has_npus(resources: &BTreeMap<String, String>) -> bool {
    (resources.iter()).any(|(name, amount)| keys::is_npu_resource(name) && amount != "0")
}

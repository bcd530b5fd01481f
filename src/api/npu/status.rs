//! The status of a policy. Its words are plain strings, so that any writer's status can be read.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyStatus {
    /// Ready or NotReady.
    pub phase: String,
    /// Holds the driver, runtime and MindIO workloads.
    pub namespace: String,
    pub observed_generation: Option<i64>,
    pub conditions: Vec<Condition>,
    pub component_statuses: Vec<ComponentStatus>,
    pub nodes: NodeCounts,
    /// The commonest first: the kinds of server that have 910 chips, as in the node label
    /// accelerator-type. Admission selects one for a pod that names none.
    pub accelerator_types: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defaults: Option<Defaults>,
}

/// What fields that the spec leaves out mean here, so that neither a new release of the operator
/// nor one of Kubernetes replaces or removes what runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Defaults {
    /// The version of Volcano that runs; empty while Volcano isn't managed.
    pub volcano_version: String,
    /// Whether resilience-controller runs because it was installed when that was the default.
    pub resilience_controller: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ComponentStatus {
    pub name: String,
    pub state: ComponentState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prev_state: Option<ComponentState>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ComponentState {
    pub r#type: String,
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// Nodes that have an Ascend NPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeCounts {
    pub total: i32,
    /// Every component is rolled out there, and chips are allocatable.
    pub ready: i32,
    /// Opted out, or with an unsupported runtime or chip.
    pub skipped: i32,
    pub upgrade_pending: i32,
    pub upgrading: i32,
    pub upgrade_failed: i32,
    /// Their condition NPUHealthy is False.
    pub unhealthy: i32,
    pub quarantined: i32,
}

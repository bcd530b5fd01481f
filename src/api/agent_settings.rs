//! What a ColocationPolicy can set on the agent. The operator hands it over in each reply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{limits::Limits, units::Share};

/// Each field that is absent keeps the value of the agent's flag.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSettings {
    /// The share of the node's CPU up to which BE pods may fill it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_target: Option<Share>,
    /// The share of the node's memory above which BE pods are evicted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_watermark: Option<Share>,
    /// For how long BE pods may be starved of CPU before some are evicted. 0 is for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 4_294_967_295_u32))]
    pub cpu_starvation_seconds: Option<u32>,
    /// Whether BE pods are throttled on a disk while other pods suffer from them there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_control: Option<bool>,
    /// Whether the page cache of BE pods is kept from pushing out that of other pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_cache_control: Option<bool>,
    /// Whether the CPU of BE pods is cut below `cpuTarget` while other pods wait for a CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_wait_control: Option<bool>,
}

impl AgentSettings {
    pub fn applied_to(&self, limits: Limits) -> Limits {
        Limits {
            cpu_target: self.cpu_target.unwrap_or(limits.cpu_target),
            memory_watermark: self.memory_watermark.unwrap_or(limits.memory_watermark),
        }
    }
}

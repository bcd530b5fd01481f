//! What agents and the operator say to each other. Reports keep openFuyao's format, with optional
//! fields of ours on top.

use std::collections::BTreeMap;

use compact_str::{CompactString, ToCompactString};
use serde::{Deserialize, Serialize};

use super::agent_settings::AgentSettings;
use crate::model::{throttle::Throttle, time::Moment, units::Resources, usage::AgentHealth};

/// Takes a JSON array of [`Report`]s from one node, and answers with a [`Reply`].
pub const USAGE_PATH: &str = "/v1/metrics/usage";
/// Takes one [`EvictionRequest`], and answers with a [`Reply`].
pub const EVICTION_PATH: &str = "/v1/evictions";
/// The audience of an agent's token. It makes the token useless against the API server.
pub const TOKEN_AUDIENCE: &str = "colocation.openfuyao.com";
pub const MAX_BODY_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub node: CompactString,
    pub timestamp: Moment,
    /// `namespace/pod`, then container.
    pub containers: Option<BTreeMap<String, BTreeMap<CompactString, Quantities>>>,
    /// The whole node's usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_usage: Option<Quantities>,
    /// The part of `node_usage` inside pods. Without it, the containers' sum stands in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pods_usage: Option<Quantities>,
    /// The part of `pods_usage` that belongs to no pod in `containers` and to no BE pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stray_usage: Option<Quantities>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub throttles: Vec<Throttle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentHealth>,
}

/// Kubernetes quantities of cores and of working-set bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quantities {
    pub cpu: CompactString,
    pub memory: CompactString,
}

impl From<Resources> for Quantities {
    fn from(amounts: Resources) -> Self {
        Self {
            cpu: amounts.cpu.to_compact_string(),
            memory: amounts.memory.0.to_compact_string(),
        }
    }
}

/// The HTTP status says what to do: after 401, 403, 408 or 5xx send the same again later; after
/// any other, don't.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// For openFuyao's agent: 0 for success.
    pub code: u8,
    pub msg: String,
    /// The timestamp of the node's newest accepted report.
    pub data: Option<Moment>,
    /// Sent to any node that we know, even with a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guidance: Option<Guidance>,
}

/// What an agent would otherwise need to watch Nodes and ColocationPolicies for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guidance {
    pub allocatable: Resources,
    /// The published be-cpu and be-memory.
    pub offer: Resources,
    pub settings: AgentSettings,
}

/// Answered with 200 once the pod is going, 409 if it isn't a BE pod on that node, and
/// 429 if a disruption budget forbids it or it fails. In each case but 409 the node's free room closes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EvictionRequest {
    pub node: CompactString,
    pub namespace: String,
    pub pod: String,
    pub uid: String,
    pub cause: EvictionCause,
    /// One sentence with the figures, for the Event.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EvictionCause {
    MemoryPressure,
    CpuStarvation,
    Drain,
    /// The agent's limit has killed the pod, so there is nothing to evict: it only has to be marked.
    MemoryCeiling,
}

impl EvictionCause {
    /// A metric label, and the reason of the Event.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::MemoryPressure => "MemoryPressure",
            Self::CpuStarvation => "CpuStarvation",
            Self::Drain => "Drain",
            Self::MemoryCeiling => "MemoryCeiling",
        }
    }
}

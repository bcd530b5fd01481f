//! `spec.quarantine`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parts::NodeLimit;

/// Keeps new pods off the nodes whose NPUs have faults.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Quarantine {
    /// Taint a faulty node until it has recovered.
    pub enabled: bool,
    /// Also evict the pods on its faulty chips. Disruption budgets are honoured.
    pub evict: bool,
    /// While more nodes than this are faulty, no further node is tainted and no pod is evicted: a
    /// number, or a percentage that is rounded up. 25% if absent.
    pub max_nodes: Option<NodeLimit>,
}

//! The settings of the NPU operator on one cluster.

use std::time::Duration;

use super::{component::Catalog, metrics::NpuMetrics};
use crate::{api::npu::Policy, runtime::cluster::Cluster};

/// Where the driver, runtime and MindIO workloads go.
pub struct Namespaces {
    pub forced: Option<String>,
    pub fallback: String,
}

impl Namespaces {
    /// Returns the namespace. A policy's status says where they already are.
    pub fn of<'a>(&'a self, policy: &'a Policy) -> &'a str {
        let recorded = policy
            .status
            .as_ref()
            .map(|status| status.namespace.as_str());
        (self
            .forced
            .as_deref()
            .or(recorded.filter(|it| !it.is_empty())))
        .unwrap_or(&self.fallback)
    }
}

/// What every pass shares.
pub struct Operator {
    pub cluster: Cluster,
    pub catalog: Catalog,
    pub namespaces: Namespaces,
    pub metrics: NpuMetrics,
    pub resync: Duration,
}

//! The NPU operator: one NPUClusterPolicy runs the Ascend stack, and upgrades its drivers.

mod cache;
mod component;
mod controller;
mod manifest;
mod marks;
mod metrics;
mod node;
mod node_writer;
mod object;
mod pod;
mod reconcile;
mod render;
#[cfg(test)]
mod script_tests;
mod site;
mod status;
mod sync;
mod upgrade;
mod withdraw;

use std::{sync::Arc, time::Duration};

use self::metrics::NpuMetrics;
pub use self::{
    component::Catalog,
    manifest::parse as parse_policy,
    render::{AdmissionCache, render, shared},
    withdraw::uninstall,
};
use crate::{api::npu::Policy, runtime::cluster::Cluster};

/// Where the driver, runtime and MindIO workloads go.
pub struct Namespaces {
    pub forced: Option<String>,
    pub fallback: String,
}

impl Namespaces {
    /// A policy's status says where upstream's operator, or an earlier run, has put them.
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

struct Operator {
    cluster: Cluster,
    catalog: Catalog,
    namespaces: Namespaces,
    metrics: NpuMetrics,
    resync: Duration,
}

/// The policy's CRD must be served.
pub fn start(cluster: &Cluster, namespaces: Namespaces, resync: Duration) -> anyhow::Result<()> {
    let operator = Arc::new(Operator {
        cluster: cluster.clone(),
        catalog: Catalog::load()?,
        namespaces,
        metrics: NpuMetrics::new(&cluster.metrics)?,
        resync,
    });
    cluster.spawn_while_leading("NPU operator", move || controller::run(operator.clone()));
    Ok(())
}

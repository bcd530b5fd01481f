//! The NPU operator: one NPUClusterPolicy runs the Ascend stack, upgrades its drivers and reports
//! its faults.

pub mod admission;
mod cache;
mod component;
mod component_state;
mod controller;
mod defaults;
mod deletion;
mod desired_node;
mod fault_report;
mod health;
mod manifest;
mod metrics;
mod node;
mod node_stack;
mod node_writer;
mod object;
mod operator;
mod plan;
mod pod;
mod pod_lister;
mod reconcile;
mod render;
#[cfg(test)]
mod script_tests;
mod status;
mod sync;
mod teardown;
mod upgrade;
mod upgrade_record;
mod user_pods;
mod written;

use std::{sync::Arc, time::Duration};

pub use self::{
    component::Catalog,
    defaults::Choices,
    manifest::parse as parse_policy,
    operator::Namespaces,
    render::{ClusterFacts, render, shared},
    teardown::uninstall,
};
use self::{metrics::NpuMetrics, operator::Operator};
use crate::runtime::{cluster::Cluster, upstream::Upstream};

/// Reconciles the policy while this replica leads and `rival` doesn't run. The policy's CRD must be served.
pub fn start(
    cluster: &Cluster,
    namespaces: Namespaces,
    resync: Duration,
    rival: Option<Upstream>,
) -> anyhow::Result<()> {
    let operator = Arc::new(Operator {
        cluster: cluster.clone(),
        catalog: Catalog::load()?,
        namespaces,
        metrics: NpuMetrics::new(&cluster.metrics)?,
        resync,
    });
    cluster.spawn_while_leading("NPU operator", move || {
        let operator = operator.clone();
        async move {
            let work = || controller::run(operator.clone());
            match rival {
                Some(rival) => rival.while_stopped(&operator.cluster.client, work).await,
                None => work().await,
            }
        }
    });
    Ok(())
}

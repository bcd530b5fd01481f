//! NPU: its flags and wiring.

use std::time::Duration;

use super::{serving::Serving, values::dns_label};
use crate::{
    api::{self, Crd},
    npu::{self, Namespaces},
    runtime::{
        cluster::Cluster,
        crds::{self, Ownership},
    },
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "NPU")]
pub struct NpuFlags {
    /// Holds the driver, runtime and MindIO workloads [default: the policy's status.namespace, else
    /// $OPERATOR_NAMESPACE, else --namespace]
    #[arg(long, value_parser = dns_label, value_name = "NAME")]
    npu_namespace: Option<String>,
}

pub fn crds() -> Vec<Crd> {
    vec![api::npu::crd()]
}

impl NpuFlags {
    /// Starts the controller, and admission for NPU pods.
    pub async fn start_serving(
        &self,
        cluster: &Cluster,
        serving: &mut Serving,
        resync: Duration,
    ) -> anyhow::Result<()> {
        let server = serving.webhook_server(cluster).await?;
        self.start(cluster, resync).await?;
        server.keep_registered(cluster, npu::admission::serve(cluster, &server.routes));
        Ok(())
    }

    /// Starts the controller alone, as on a member.
    pub async fn start(&self, cluster: &Cluster, resync: Duration) -> anyhow::Result<()> {
        crds::install(cluster, crds(), Ownership::Ours).await?;
        npu::start(cluster, self.namespaces(&cluster.options.namespace), resync)
    }

    pub fn namespaces(&self, operator: &str) -> Namespaces {
        let inherited = std::env::var("OPERATOR_NAMESPACE").ok();
        Namespaces {
            forced: self.npu_namespace.clone(),
            fallback: (inherited.filter(|name| !name.is_empty()))
                .unwrap_or_else(|| operator.into()),
        }
    }
}

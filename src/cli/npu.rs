//! NPU: its flags and wiring.

use std::time::Duration;

use super::{serving::WebhookServer, values::dns_label};
use crate::{
    api::{self, Crd},
    npu::{self, Namespaces},
    runtime::{
        cluster::Cluster,
        crds::{self, Ownership},
        describe,
        upstream::Upstream,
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
    /// Starts the controller and, with a `server`, admission for NPU pods. While `rival` runs, not
    /// even the CRD is written, and the other features go ahead.
    pub async fn start(
        &self,
        cluster: &Cluster,
        server: Option<WebhookServer>,
        resync: Duration,
        rival: Option<Upstream>,
    ) -> anyhow::Result<()> {
        let (namespaces, own) = (self.namespaces(&cluster.options.namespace), cluster.clone());
        let start = async move {
            crds::install(&own, crds(), Ownership::Ours).await?;
            if let Some(server) = server {
                server.keep_registered(&own, npu::admission::serve(&own, &server.routes));
            }
            npu::start(&own, namespaces, resync, rival)
        };
        let (client, tasks) = (cluster.unfenced_client(), cluster.tasks.clone());
        match rival {
            Some(rival) if rival.ensure_stopped(&client).await.is_err() => {
                cluster.tasks.spawn("NPU start", async move {
                    rival.stopped(&client).await;
                    match start.await {
                        Ok(()) => std::future::pending().await,
                        Err(error) => tasks.fail("NPU start", describe(&*error)),
                    }
                });
                Ok(())
            }
            _ => start.await,
        }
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

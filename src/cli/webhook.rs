//! Webhook: its flags and wiring.

use kube::CustomResourceExt;

use super::{serving::Serving, values::dns_label};
use crate::{
    api::{Crd, colocation_profile::ColocationProfile},
    colocation::admission::{self, AdmissionCache, Settings},
    model::{
        quantity::QuantityError,
        units::{Amount, Bytes, Millicores, Resources},
    },
    runtime::{
        cluster::Cluster,
        crds::{self, Ownership},
    },
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Webhook")]
pub struct WebhookFlags {
    /// The scheduler for pods that have a QoS level [default: unchanged]
    #[arg(long, value_parser = scheduler_name, value_name = "NAME")]
    scheduler_name: Option<String>,
    /// The cpu request of a BE pod that asks for nothing
    #[arg(long, default_value = "100m", value_parser = positive::<Millicores>, value_name = "QUANTITY")]
    be_default_cpu: Millicores,
    /// The memory request of a BE pod that asks for nothing
    #[arg(long, default_value = "128Mi", value_parser = positive::<Bytes>, value_name = "QUANTITY")]
    be_default_memory: Bytes,
}

pub fn crds() -> Vec<Crd> {
    vec![ColocationProfile::crd()]
}

impl WebhookFlags {
    pub async fn start(&self, cluster: &Cluster, serving: &mut Serving) -> anyhow::Result<()> {
        let server = serving.webhook_server(cluster).await?;
        crds::install(cluster, crds(), Ownership::Ours).await?;
        let settings = Settings {
            namespace: cluster.options.namespace.clone(),
            scheduler_name: self.scheduler_name.clone(),
            be_defaults: Resources::new(self.be_default_cpu, self.be_default_memory),
        };
        let cache = AdmissionCache::watch(cluster).await;
        for configuration in admission::serve(&server.routes, settings, cache) {
            server.keep_registered(cluster, configuration);
        }
        Ok(())
    }
}

fn scheduler_name(text: &str) -> Result<String, String> {
    text.split('.')
        .try_for_each(|label| dns_label(label).map(drop))?;
    Ok(text.into())
}

fn positive<A: Amount + std::str::FromStr<Err = QuantityError>>(text: &str) -> Result<A, String> {
    let amount: A = text.parse().map_err(|error| format!("{error}"))?;
    (amount.get() > 0)
        .then_some(amount)
        .ok_or_else(|| "expected an amount above 0".into())
}

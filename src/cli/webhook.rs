//! Webhook: its flags and wiring.

use std::{sync::Arc, time::Duration};

use kube::CustomResourceExt;

use super::{
    serving::Serving,
    values::{Switch, dns_label},
};
use crate::{
    api::{Crd, colocation_profile::ColocationProfile},
    colocation::{
        PodObserver,
        admission::{self, AdmissionCache, Settings},
        sharing::Ledger,
    },
    model::{
        quantity::QuantityError,
        state::SharedState,
        units::{Amount, Bytes, Millicores, Resources},
    },
    runtime::{
        cluster::Cluster,
        crds::{self, Ownership},
    },
};

/// How long the other features wait for the webhook's first lists.
const LIST_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Webhook")]
pub struct WebhookFlags {
    /// The scheduler for pods that have a QoS level [default: unchanged]
    #[arg(long, value_parser = scheduler_name, value_name = "NAME")]
    scheduler_name: Option<String>,
    /// Give LS and HLS pods the PriorityClasses priority-ls and priority-hls and refuse any other, as
    /// openFuyao does. They then preempt pods of lower priority
    #[arg(long, switch = false)]
    level_priorities: bool,
    /// The cpu request of a BE pod that asks for no cpu, up to its limit
    #[arg(long, default_value = "100m", value_parser = positive::<Millicores>, value_name = "QUANTITY")]
    be_default_cpu: Millicores,
    /// The memory request of a BE pod that asks for no memory, up to its limit
    #[arg(long, default_value = "128Mi", value_parser = positive::<Bytes>, value_name = "QUANTITY")]
    be_default_memory: Bytes,
}

pub fn crds() -> Vec<Crd> {
    vec![ColocationProfile::crd()]
}

impl WebhookFlags {
    /// Returns the index that looks for missed levels, which the caller feeds with the bound pods.
    pub async fn start(
        &self,
        cluster: &Cluster,
        state: &SharedState,
        ledger: &Arc<Ledger>,
        serving: &mut Serving,
    ) -> anyhow::Result<PodObserver> {
        let server = serving.webhook_server(cluster).await?;
        crds::install(cluster, crds(), Ownership::Ours).await?;
        let settings = Settings {
            namespace: cluster.options.namespace.clone(),
            scheduler_name: self.scheduler_name.clone(),
            level_priorities: self.level_priorities,
            be_defaults: Resources::new(self.be_default_cpu, self.be_default_memory),
        };
        let cache =
            Arc::new(AdmissionCache::new(settings, state.clone(), ledger.clone()).watch(cluster));
        for configuration in admission::serve(&server.routes, &cache) {
            server.keep_registered(cluster, configuration);
        }
        // A pod is judged when it is listed, so the profiles must be known first.
        let _ = tokio::time::timeout(LIST_PATIENCE, cache.listed()).await;
        Ok(Box::new(admission::report_missed_levels(cluster, cache)?))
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

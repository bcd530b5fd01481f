//! Turns measured usage into best-effort node resources.

pub mod admission;
mod checkpoints;
mod evictions;
mod offers;
mod policies;
pub mod sharing;
mod state;
#[cfg(test)]
mod tests;
pub mod uninstall;
mod usage;

use std::{sync::Arc, time::Duration};

use kube::CustomResourceExt;

pub use self::{
    checkpoints::CheckpointSettings,
    state::{PodObserver, watch_without_offers},
    usage::{KubeletAccess, PushSettings, ReportTls, ScrapeSettings, UsageSource},
};
use self::{
    evictions::Evictor, offers::Publisher, policies::Policies, sharing::Ledger, usage::Ingest,
};
use crate::{
    api::{
        Crd, checkpoint::ContainerCheckpoint, colocation_policy::ColocationPolicy, node_headroom,
    },
    model::{state::SharedState, tuning::Tuning},
    runtime::{
        cluster::Cluster,
        crds::{self, Ownership},
    },
};

#[derive(Clone)]
pub struct Settings {
    /// The defaults that a ColocationPolicy overrides.
    pub tuning: Tuning,
    pub recommend_period: Duration,
    /// How often histories without recent samples are dropped.
    pub history_gc_interval: Duration,
    /// `None` loads checkpoints, but neither saves nor deletes any.
    pub checkpoints: Option<CheckpointSettings>,
}

pub fn crds() -> Vec<Crd> {
    vec![
        ColocationPolicy::crd(),
        ContainerCheckpoint::crd(),
        node_headroom::crd(),
    ]
}

/// Starts to fill `state`, and to publish offers from it.
pub async fn start(
    cluster: &Cluster,
    state: &SharedState,
    ledger: &Arc<Ledger>,
    observer: Option<PodObserver>,
    settings: Settings,
    source: UsageSource,
) -> anyhow::Result<()> {
    // The checkpoint CRD is also upstream's, which a dry run must leave as it is.
    let dry_run = cluster.options.dry_run;
    let checkpoint_crd = ContainerCheckpoint::crd();
    let installed = crds()
        .into_iter()
        .filter(|crd| !dry_run || *crd != checkpoint_crd)
        .collect();
    crds::install(cluster, installed, Ownership::Ours).await?;
    let has_checkpoints =
        !dry_run || crds::exists(cluster, ContainerCheckpoint::crd_name()).await?;

    let policies = Policies::new(settings.tuning);
    let publisher = Arc::new(Publisher::new(
        cluster,
        state,
        &policies,
        ledger.rules.gates,
    )?);
    let inputs = vec![
        state::watch_nodes(cluster, state, publisher.shrinker()),
        state::watch_pods(cluster, state, ledger, observer, publisher.shrinker()),
        policies.watch(cluster),
    ];
    let saving = settings.checkpoints.filter(|_| !dry_run);
    let checkpoints =
        has_checkpoints.then(|| checkpoints::start(cluster, state, saving, inputs.clone()));
    publisher.start(settings.recommend_period, inputs, checkpoints.transpose()?);
    state::forget_periodically(cluster, state, settings.history_gc_interval);

    let evictor = Arc::new(Evictor::new(cluster, state, &publisher, &policies, ledger)?);
    if !dry_run {
        sharing::start(
            cluster,
            state,
            ledger,
            &publisher,
            settings.recommend_period,
        )?;
    }
    evictor.start_draining(settings.recommend_period);
    let ingest = Ingest::new(&cluster.metrics, &cluster.clock, state, &policies)?;
    usage::start(cluster, source, ingest, publisher, evictor).await
}

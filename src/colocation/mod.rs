//! Turns measured usage into best-effort node resources.

pub mod admission;
mod checkpoints;
mod evictions;
mod explanation;
mod indexes;
mod learning;
mod metrics;
mod node_writer;
mod policies;
mod queue;
mod recommender;
mod records;
pub mod uninstall;
mod usage;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use kube::CustomResourceExt;
use parking_lot::RwLock;

pub use self::{
    checkpoints::CheckpointSettings,
    usage::{KubeletAccess, PushSettings, ReportTls, ScrapeSettings, UsageSource},
};
use self::{metrics::Metrics, policies::Policies, queue::Queue, records::Records};
use crate::{
    api::{
        Crd, checkpoint::ContainerCheckpoint, colocation_policy::ColocationPolicy, node_headroom,
    },
    model::{state::ClusterState, tuning::Tuning},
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

/// What the feature's tasks share.
struct Colocation {
    cluster: Cluster,
    settings: Settings,
    state: Arc<RwLock<ClusterState>>,
    policies: Policies,
    records: Records,
    queue: Queue,
    metrics: Metrics,
    /// Set while a term is under way with every cache, and so all saved history, loaded.
    in_term: AtomicBool,
}

impl Colocation {
    fn is_acting(&self) -> bool {
        self.in_term.load(Ordering::Acquire) && self.cluster.leadership.is_leader()
    }
}

pub fn crds() -> Vec<Crd> {
    vec![
        ColocationPolicy::crd(),
        ContainerCheckpoint::crd(),
        node_headroom::crd(),
    ]
}

pub async fn start(
    cluster: &Cluster,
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

    let colocation = Arc::new(Colocation {
        cluster: cluster.clone(),
        settings,
        state: Arc::default(),
        policies: Policies::default(),
        records: Records::default(),
        queue: Queue::default(),
        metrics: Metrics::register(&cluster.metrics)?,
        in_term: AtomicBool::new(false),
    });
    let mut caches = indexes::start(&colocation);
    caches.extend([policies::start(&colocation), records::start(&colocation)]);
    if has_checkpoints {
        caches.push(checkpoints::start(&colocation, caches.clone()));
    }
    recommender::start(&colocation, caches);
    evictions::start_draining(&colocation);
    usage::start(&colocation, source).await
}

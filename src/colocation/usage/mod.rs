//! Collects usage: agents push it, or we scrape it from kubelets.

mod auth;
mod forward;
mod ingest;
mod kubelet_metrics;
mod push;
mod rates;
mod refusal;
mod scrape;

use std::sync::Arc;

pub(super) use self::ingest::Ingest;
pub use self::{
    push::{PushSettings, ReportTls},
    scrape::{KubeletAccess, ScrapeSettings},
};
use super::{evictions::Evictor, offers::Publisher};
use crate::runtime::cluster::Cluster;

pub enum UsageSource {
    Push(PushSettings),
    Kubelet(ScrapeSettings),
}

pub(super) async fn start(
    cluster: &Cluster,
    source: UsageSource,
    ingest: Ingest,
    publisher: Arc<Publisher>,
    evictor: Arc<Evictor>,
) -> anyhow::Result<()> {
    match source {
        UsageSource::Push(settings) => {
            push::start(cluster, settings, ingest, publisher, evictor).await
        }
        UsageSource::Kubelet(settings) => scrape::start(cluster, settings, ingest, publisher),
    }
}

//! Keeps each container's history in a ContainerCheckpoint.

mod budget;
mod catalogue;
mod collector;
mod names;
mod saver;

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use futures::future::join_all;
use kube::{Api, runtime::watcher::Config};
use parking_lot::Mutex;

use self::{budget::Budget, catalogue::Catalogue, collector::Collector, saver::Saver};
use crate::{
    model::state::SharedState,
    runtime::{
        client::Rate,
        cluster::Cluster,
        controller::start_controller,
        watch::{Watch, WatchStatus},
    },
};

#[derive(Clone, Copy)]
pub struct CheckpointSettings {
    pub save_period: Duration,
    pub gc_interval: Duration,
    pub writes_per_second: f64,
}

/// Loads checkpoints and, with `settings`, saves and deletes them once `watches` have their lists.
pub(super) fn start(
    cluster: &Cluster,
    state: &SharedState,
    settings: Option<CheckpointSettings>,
    mut watches: Vec<WatchStatus>,
) -> prometheus::Result<WatchStatus> {
    let catalogue = Arc::new(Catalogue {
        state: state.clone(),
        readable: Mutex::default(),
        unreadable: Mutex::default(),
        clock: cluster.clock.clone(),
        namespace: cluster.options.namespace.clone(),
        outcomes: cluster.metrics.counters(
            "headroom_checkpoints_total",
            "What became of checkpoints.",
            &["result"],
        )?,
    });
    let watch = Watch::new(&cluster.client, Api::default_namespaced, Config::default());
    let status = start_controller(cluster, watch, catalogue.clone());
    let Some(settings) = settings else {
        return Ok(status);
    };
    watches.push(status.clone());
    let rate = Rate {
        per_second: settings.writes_per_second,
        burst: NonZeroU32::MIN,
    };
    let budget = Budget {
        api: Api::default_namespaced(cluster.unlimited_client()),
        limiter: Some(rate.limiter()),
    };
    let saver = Saver::new(&catalogue, &cluster.metrics)?;
    let (tasks, cluster, client) = (&cluster.tasks, cluster.clone(), cluster.client.clone());
    let collector = Collector { catalogue, client };
    tasks.spawn_graceful("checkpoint writer", async move {
        let upkeep = cluster.leadership.while_leading(|| async {
            join_all(watches.iter().map(WatchStatus::listed)).await;
            tokio::join!(
                saver.save_periodically(settings.save_period, &budget),
                collector.collect_periodically(settings.gc_interval, &budget),
            );
        });
        tokio::select! {
            () = upkeep => {}
            () = cluster.tasks.stopping() => {}
        }
        if cluster.leadership.is_leader() {
            saver.save_before_exit(&cluster.client).await;
        }
    });
    Ok(status)
}

//! Keeps each container's history in a ContainerCheckpoint.

mod collector;
mod loader;
mod names;
mod saver;

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use compact_str::CompactString;
use futures::future::join_all;
use governor::DefaultDirectRateLimiter;
use kube::{Api, runtime::watcher::Config};
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::{loader::Problem, names::Subject};
use super::Colocation;
use crate::{
    api::checkpoint::RawCheckpoint,
    runtime::{
        client::Rate,
        controller::start_controller,
        watch::{Watch, WatchStatus},
    },
};

/// The same for saves and deletions, which so share the budget evenly: under any churn,
/// checkpoints can be deleted as fast as they are created.
const CONCURRENT_WRITES: usize = 8;

#[derive(Clone, Copy)]
pub struct CheckpointSettings {
    pub save_period: Duration,
    pub gc_interval: Duration,
    pub writes_per_second: f64,
}

struct Checkpoints {
    colocation: Arc<Colocation>,
    catalogue: Mutex<Catalogue>,
    new_problem: Notify,
}

/// The checkpoints that exist, by name. Their histories live in the cluster state.
#[derive(Default)]
struct Catalogue {
    readable: HashMap<Box<str>, Entry>,
    unreadable: HashMap<Box<str>, Problem>,
}

#[derive(Clone)]
struct Entry {
    subject: Subject,
    resource_version: CompactString,
    has_history: bool,
}

/// Checkpoints have a budget of their own, so that they never delay an offer.
struct Budget {
    api: Api<RawCheckpoint>,
    limiter: Option<DefaultDirectRateLimiter>,
}

impl Budget {
    async fn api(&self) -> &Api<RawCheckpoint> {
        if let Some(limiter) = &self.limiter {
            limiter.until_ready().await;
        }
        &self.api
    }
}

/// `caches` must be in before a checkpoint can be called an orphan.
pub(super) fn start(colocation: &Arc<Colocation>, mut caches: Vec<WatchStatus>) -> WatchStatus {
    let cluster = colocation.cluster.clone();
    let checkpoints = Arc::new(Checkpoints {
        colocation: colocation.clone(),
        catalogue: Mutex::default(),
        new_problem: Notify::new(),
    });
    let watch = Watch::new(&cluster.client, Api::default_namespaced, Config::default());
    let synced = start_controller(&cluster, watch, checkpoints.clone());
    let shared = checkpoints.clone();
    cluster.spawn_while_leading("checkpoint problems", move || {
        shared.clone().report_problems()
    });

    if let Some(settings) = colocation
        .settings
        .checkpoints
        .filter(|_| !cluster.options.dry_run)
    {
        caches.push(synced.clone());
        let rate = Rate {
            per_second: settings.writes_per_second,
            burst: NonZeroU32::MIN,
        };
        let budget = Budget {
            api: Api::default_namespaced(cluster.unlimited_client()),
            limiter: Some(rate.limiter()),
        };
        cluster
            .tasks
            .clone()
            .spawn_graceful("checkpoint writer", async move {
                let upkeep = cluster.leadership.while_leading(|| async {
                    join_all(caches.iter().map(WatchStatus::listed)).await;
                    tokio::join!(
                        checkpoints.save_periodically(settings.save_period, &budget),
                        checkpoints.collect_periodically(settings.gc_interval, &budget),
                    );
                });
                tokio::select! {
                    () = upkeep => {}
                    () = cluster.tasks.stopping() => {}
                }
                checkpoints.save_before_exit().await;
            });
    }
    synced
}

//! Saves histories, the one with the oldest unsaved samples first.

use std::{sync::Arc, time::Duration};

use compact_str::CompactString;
use futures::{StreamExt, stream};
use kube::{Api, Client, ResourceExt, api::Patch};
use prometheus::GaugeVec;
use serde_json::{Value, json};
use tracing::{debug, warn};

use super::{
    budget::{Budget, CONCURRENT_WRITES},
    catalogue::{Catalogue, Entry},
    names::ContainerRef,
};
use crate::{
    api::checkpoint::{CheckpointSpec, CheckpointStatus, ContainerCheckpoint},
    model::{pod::PodKey, time::Moment},
    runtime::{
        metrics::Metrics,
        requests::{explain, has_code, patch_params, post_params},
        tasks::every,
    },
};

/// The Lease is handed over after this at the latest.
const EXIT_ALLOWANCE: Duration = Duration::from_secs(3);

struct Unsaved {
    since: Moment,
    pod: PodKey,
    container: CompactString,
}

pub struct Saver {
    catalogue: Arc<Catalogue>,
    lag: GaugeVec,
}

impl Saver {
    pub fn new(catalogue: &Arc<Catalogue>, metrics: &Metrics) -> prometheus::Result<Self> {
        Ok(Self {
            catalogue: catalogue.clone(),
            lag: metrics.gauges(
                "headroom_checkpoint_lag_seconds",
                "Age of the oldest unsaved history when the last round of saves began.",
                &[],
            )?,
        })
    }

    /// A round that outlasts the period is followed by the next at once.
    pub(super) async fn save_periodically(&self, period: Duration, budget: &Budget) {
        let mut rounds = every(period);
        loop {
            rounds.tick().await;
            self.save_round(budget).await;
        }
    }

    /// Offers have stopped by now, so the whole API rate goes to checkpoints.
    pub(super) async fn save_before_exit(&self, client: &Client) {
        let budget = Budget {
            api: Api::default_namespaced(client.clone()),
            limiter: None,
        };
        let round = tokio::time::timeout(EXIT_ALLOWANCE, self.save_round(&budget));
        if round.await.is_err() {
            warn!("there was no time to save every history");
        }
    }

    async fn save_round(&self, budget: &Budget) {
        let unsaved = self.unsaved();
        let lag = unsaved.first().map_or(Duration::ZERO, |oldest| {
            self.catalogue.clock.now().since(oldest.since)
        });
        self.lag
            .with_label_values::<&str>(&[])
            .set(lag.as_secs_f64());
        let save = async |Unsaved { pod, container, .. }| {
            let result = match self.save(ContainerRef::new(&pod, &container), budget).await {
                Ok(()) => "saved",
                Err(error) if has_code(&error, 409) => {
                    debug!(pod = &*pod, "a checkpoint changed first");
                    "conflict"
                }
                Err(error) => {
                    warn!(
                        pod = &*pod,
                        error = explain(&error),
                        "cannot save a checkpoint"
                    );
                    "failed"
                }
            };
            self.catalogue.count(result);
        };
        stream::iter(unsaved)
            .for_each_concurrent(CONCURRENT_WRITES, save)
            .await;
    }

    fn unsaved(&self) -> Vec<Unsaved> {
        let mut unsaved = Vec::new();
        let names = self.catalogue.state.read().node_names();
        for name in names {
            let state = self.catalogue.state.read();
            for pod in state.node(&name).iter().flat_map(|node| node.pods()) {
                unsaved.extend(pod.containers.iter().filter_map(|container| {
                    let span = container
                        .history
                        .as_ref()?
                        .span
                        .filter(|span| Some(span.last) > container.saved_through)?;
                    let since = container.saved_through.unwrap_or(span.first);
                    Some(Unsaved {
                        since,
                        pod: pod.key.clone(),
                        container: container.name.clone(),
                    })
                }));
            }
        }
        unsaved.sort_unstable_by_key(|unsaved| unsaved.since);
        unsaved
    }

    async fn save(&self, target: ContainerRef, budget: &Budget) -> kube::Result<()> {
        let Some((name, existing)) = self
            .catalogue
            .place_of(&target)
            .filter(|_| self.snapshot(&target).is_some())
        else {
            return Ok(());
        };
        let entry = match existing {
            Some(entry) => entry,
            None => create(&name, &target, budget).await?,
        };
        let api = budget.api().await;
        // Taken after the wait for the budget, to be as recent as can be.
        let Some((status, through)) = self.snapshot(&target) else {
            return Ok(());
        };
        let patch = serde_json::from_value(status_patch(&entry, json!(status)))
            .map_err(kube::Error::SerdeError)?;
        let written = api
            .patch_status(&name, &patch_params(), &Patch::<()>::Json(patch))
            .await?;

        // The watch tells us the same, but not in time for a last round at exit.
        let (pod, container) = target.pod_and_container();
        if let Some(container) = self
            .catalogue
            .state
            .write()
            .pod_mut(pod)
            .and_then(|pod| pod.container_mut(container))
        {
            container.saved_through = through;
        }
        if let Some(known) = self.catalogue.readable.lock().get_mut(name.as_str())
            && known.resource_version == entry.resource_version
        {
            known.resource_version = written.resource_version().unwrap_or_default().into();
            known.has_history = true;
        }
        Ok(())
    }

    fn snapshot(&self, target: &ContainerRef) -> Option<(CheckpointStatus, Option<Moment>)> {
        let (pod, container) = target.pod_and_container();
        let state = self.catalogue.state.read();
        let (_, pod) = state.pod(pod)?;
        let history = pod
            .container(container)?
            .history
            .as_ref()
            .filter(|history| history.span.is_some())?;
        Some((
            CheckpointStatus::new(history, &pod.uid, self.catalogue.clock.now()),
            history.last_sample(),
        ))
    }
}

/// Creation drops the status, so the history takes a second request.
async fn create(name: &str, target: &ContainerRef, budget: &Budget) -> kube::Result<Entry> {
    let (namespace, pod) = target.namespace_and_pod();
    let spec = CheckpointSpec {
        namespace: Some(namespace.into()),
        pod_name: Some(pod.into()),
        container_name: Some(target.pod_and_container().1.into()),
    };
    let api = Api::default_namespaced(budget.api().await.clone().into_client());
    let created = api
        .create(&post_params(), &ContainerCheckpoint::new(name, spec))
        .await?;
    Ok(Entry {
        container: target.clone(),
        resource_version: created.resource_version().unwrap_or_default().into(),
        has_history: false,
    })
}

/// Replaces our fields whole, as a merge would keep emptied buckets, and leaves any others. It
/// fails if the checkpoint has changed since we read it.
fn status_patch(entry: &Entry, status: Value) -> Value {
    let add = |path: String, value| json!({"op": "add", "path": path, "value": value});
    let mut operations = vec![add(
        "/metadata/resourceVersion".into(),
        json!(entry.resource_version),
    )];
    match status {
        Value::Object(fields) if entry.has_history => {
            operations.extend(
                fields
                    .into_iter()
                    .map(|(field, value)| add(format!("/status/{field}"), value)),
            );
        }
        whole => operations.push(add("/status".into(), whole)),
    }
    operations.into()
}

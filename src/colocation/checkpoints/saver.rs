//! Saves histories, the one with the oldest unsaved samples first.

use std::time::Duration;

use compact_str::CompactString;
use futures::{StreamExt, stream};
use kube::{Api, ResourceExt, api::Patch};
use serde_json::{Value, json};
use tracing::{debug, warn};

use super::{Budget, CONCURRENT_WRITES, Checkpoints, Entry, names::Subject};
use crate::{
    api::checkpoint::{CheckpointSpec, CheckpointStatus, ContainerCheckpoint},
    model::{pod::PodKey, time::Moment},
    runtime::{
        now,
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

impl Checkpoints {
    /// A round that outlasts the period is followed by the next at once.
    pub(super) async fn save_periodically(&self, period: Duration, budget: &Budget) {
        let mut rounds = every(period);
        loop {
            rounds.tick().await;
            self.save_round(budget).await;
        }
    }

    /// Offers have stopped by now, so the whole API rate goes to checkpoints.
    pub(super) async fn save_before_exit(&self) {
        let cluster = &self.colocation.cluster;
        let budget = Budget {
            api: Api::default_namespaced(cluster.client.clone()),
            limiter: None,
        };
        if cluster.leadership.is_leader()
            && tokio::time::timeout(EXIT_ALLOWANCE, self.save_round(&budget))
                .await
                .is_err()
        {
            warn!("there was no time to save every history");
        }
    }

    async fn save_round(&self, budget: &Budget) {
        let unsaved = self.unsaved();
        let lag = unsaved
            .first()
            .map_or(Duration::ZERO, |oldest| now().since(oldest.since));
        self.colocation
            .metrics
            .checkpoint_lag
            .with_label_values::<&str>(&[])
            .set(lag.as_secs_f64());
        let save = async |Unsaved { pod, container, .. }| {
            let result = match self.save(Subject::new(&pod, &container), budget).await {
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
            self.colocation
                .metrics
                .checkpoints
                .with_label_values(&[result])
                .inc();
        };
        stream::iter(unsaved)
            .for_each_concurrent(CONCURRENT_WRITES, save)
            .await;
    }

    fn unsaved(&self) -> Vec<Unsaved> {
        let mut unsaved = Vec::new();
        let names = self.colocation.state.read().node_names();
        for name in names {
            let state = self.colocation.state.read();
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

    async fn save(&self, subject: Subject, budget: &Budget) -> kube::Result<()> {
        let Some((name, existing)) = self
            .place_of(&subject)
            .filter(|_| self.snapshot(&subject).is_some())
        else {
            return Ok(());
        };
        let entry = match existing {
            Some(entry) => entry,
            None => create(&name, &subject, budget).await?,
        };
        let api = budget.api().await;
        // Taken after the wait for the budget, to be as recent as can be.
        let Some((status, through)) = self.snapshot(&subject) else {
            return Ok(());
        };
        let patch = serde_json::from_value(status_patch(&entry, json!(status)))
            .map_err(kube::Error::SerdeError)?;
        let written = api
            .patch_status(&name, &patch_params(), &Patch::<()>::Json(patch))
            .await?;

        // The watch tells us the same, but not in time for a last round at exit.
        let (pod, container) = subject.pod_and_container();
        if let Some(container) = self
            .colocation
            .state
            .write()
            .pod_mut(pod)
            .and_then(|pod| pod.container_mut(container))
        {
            container.saved_through = through;
        }
        if let Some(known) = self.catalogue.lock().readable.get_mut(name.as_str())
            && known.resource_version == entry.resource_version
        {
            known.resource_version = written.resource_version().unwrap_or_default().into();
            known.has_history = true;
        }
        Ok(())
    }

    fn snapshot(&self, subject: &Subject) -> Option<(CheckpointStatus, Option<Moment>)> {
        let (pod, container) = subject.pod_and_container();
        let state = self.colocation.state.read();
        let (_, pod) = state.pod(pod)?;
        let history = pod
            .container(container)?
            .history
            .as_ref()
            .filter(|history| history.span.is_some())?;
        Some((
            CheckpointStatus::new(history, &pod.uid, now()),
            history.last_sample(),
        ))
    }

    /// The container's checkpoint, or else a name that nothing else has.
    fn place_of(&self, subject: &Subject) -> Option<(String, Option<Entry>)> {
        let catalogue = self.catalogue.lock();
        let names = [subject.plain_name(), subject.hashed_name()];
        let ours = |name: &String| {
            catalogue
                .readable
                .get(name.as_str())
                .filter(|entry| entry.subject == *subject)
        };
        let is_free = |name: &&String| {
            !catalogue.readable.contains_key(name.as_str())
                && !catalogue.unreadable.contains_key(name.as_str())
        };
        let for_new = &names[usize::from(!subject.has_sound_plain_name())..];
        let name = names
            .iter()
            .find(|name| ours(name).is_some())
            .or_else(|| for_new.iter().find(is_free))?;
        Some((name.clone(), ours(name).cloned()))
    }
}

/// Creation drops the status, so the history takes a second request.
async fn create(name: &str, subject: &Subject, budget: &Budget) -> kube::Result<Entry> {
    let (namespace, pod) = subject.namespace_and_pod();
    let spec = CheckpointSpec {
        namespace: Some(namespace.into()),
        pod_name: Some(pod.into()),
        container_name: Some(subject.pod_and_container().1.into()),
    };
    let api = Api::default_namespaced(budget.api().await.clone().into_client());
    let created = api
        .create(&post_params(), &ContainerCheckpoint::new(name, spec))
        .await?;
    Ok(Entry {
        subject: subject.clone(),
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

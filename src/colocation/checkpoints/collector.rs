//! Deletes the checkpoints of pods that are gone.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use kube::{
    Api, Client,
    api::{DeleteParams, Preconditions},
};
use tracing::warn;

use super::{
    budget::{Budget, CONCURRENT_WRITES},
    catalogue::{Catalogue, Entry},
};
use crate::{
    api::{pod::SlimPod, text::is_name},
    runtime::{
        requests::{explain, has_code, ignore_missing},
        tasks::every,
    },
};

pub struct Collector {
    pub catalogue: Arc<Catalogue>,
    pub client: Client,
}

impl Collector {
    /// A pod must be missing at two sweeps in a row, which lets a restore from backup bring
    /// checkpoints and pods in either order.
    pub(super) async fn collect_periodically(&self, interval: Duration, budget: &Budget) {
        let mut sweeps = every(interval);
        let mut suspects = HashSet::new();
        loop {
            sweeps.tick().await;
            let orphans = self.orphans();
            let confirmed = orphans.iter().filter(|(name, _)| suspects.contains(name));
            stream::iter(confirmed)
                .for_each_concurrent(CONCURRENT_WRITES, |(name, entry)| async move {
                    match ignore_missing(self.collect(name, entry, budget).await) {
                        Err(error) if !has_code(&error, 409) => {
                            warn!(name, error = explain(&error), "cannot delete a checkpoint")
                        }
                        _ => {}
                    }
                })
                .await;
            suspects = orphans.into_iter().map(|(name, _)| name).collect();
        }
    }

    fn orphans(&self) -> Vec<(Box<str>, Entry)> {
        let is_orphan = |entry: &Entry| {
            let (pod, _) = entry.container.pod_and_container();
            self.catalogue.state.read().pod(pod).is_none()
        };
        (self.catalogue.readable.lock().iter())
            .filter(|(_, entry)| is_orphan(entry))
            .map(|(name, entry)| (name.clone(), entry.clone()))
            .collect()
    }

    async fn collect(&self, name: &str, entry: &Entry, budget: &Budget) -> kube::Result<()> {
        // Our cache may be behind, and lacks pods that wait to be scheduled, so ask.
        let (namespace, pod) = entry.container.namespace_and_pod();
        if !is_name(namespace) || !is_name(pod) {
            return Ok(());
        }
        let pods = Api::<SlimPod>::namespaced(self.client.clone(), namespace);
        if pods
            .get_opt(pod)
            .await?
            .is_some_and(|pod| !pod.is_finished())
        {
            return Ok(());
        }
        let unchanged = Preconditions {
            resource_version: Some(entry.resource_version.to_string()),
            uid: None,
        };
        budget
            .api()
            .await
            .delete(name, &DeleteParams::default().preconditions(unchanged))
            .await?;
        self.catalogue.count("deleted");
        Ok(())
    }
}

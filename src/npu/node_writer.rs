//! Carries out what was decided for each node: its marks, and the evictions of its upgrade.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, stream};
use kube::{Api, Client, Resource};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    component::Component,
    node::NodeFacts,
    site::Site,
    upgrade::{
        State, Step,
        jobs::{self, Job},
    },
    withdraw::{CONCURRENT_WRITES, patch_node},
};
use crate::{
    api::npu::{PolicySpec, node::NpuNode},
    api::text::some_of,
    runtime::{
        cache::{Cache, Row},
        cluster::Cluster,
        events::Events,
        requests::{evict_pod, explain, has_code},
    },
};

pub struct NodeWriter {
    client: Client,
    events: Events,
    /// Why each eviction of the last pass was refused, by the pod's UID.
    refusals: Mutex<HashMap<String, String>>,
}

impl NodeWriter {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            client: cluster.client.clone(),
            events: cluster.events.clone(),
            refusals: Mutex::default(),
        }
    }

    /// By node, for those whose next step depends on them.
    pub async fn jobs(
        &self,
        sites: &[Site<'_>],
        spec: &PolicySpec,
        errors: &mut Vec<String>,
    ) -> BTreeMap<String, Vec<Job>> {
        let mut by_node = BTreeMap::new();
        for Site { node, .. } in sites {
            if !node.upgrade().is_some_and(|it| it.needs_jobs()) {
                continue;
            }
            match jobs::list(&self.client, &node.name, spec).await {
                Ok(mut jobs) => {
                    for job in &mut jobs {
                        job.refusal = self.refusals.lock().get(&job.uid).cloned();
                    }
                    by_node.insert(node.name.clone(), jobs);
                }
                Err(error) => errors.push(format!(
                    "cannot list the pods of {}: {}",
                    node.name,
                    explain(&error)
                )),
            }
        }
        by_node
    }

    /// The three lists run in parallel. Returns what went wrong, if anything.
    pub async fn write(
        &self,
        cache: &Cache<NodeFacts>,
        rows: &[Row<NodeFacts>],
        sites: &[Site<'_>],
        steps: &[Step<'_>],
        adopting: &BTreeSet<Component>,
    ) -> Option<String> {
        let mut writes = Vec::new();
        for ((row, site), step) in rows.iter().zip(sites).zip(steps) {
            if let Some(patch) = site
                .marks(step.record.clone(), adopting)
                .patch_for(site.node)
            {
                writes.push(self.patch(cache, row, step, patch));
            }
        }
        let errors: Vec<_> = stream::iter(writes)
            .buffered(CONCURRENT_WRITES)
            .collect()
            .await;

        let mut refusals = HashMap::new();
        for job in steps.iter().flat_map(|step| &step.evict) {
            match evict_pod(&self.client, &job.namespace, &job.name, &job.uid).await {
                Ok(()) => tracing::info!(
                    namespace = job.namespace,
                    pod = job.name,
                    "evicted for a driver upgrade"
                ),
                Err(error) => drop(refusals.insert(job.uid.clone(), explain(&error))),
            }
        }
        *self.refusals.lock() = refusals;
        some_of(errors.into_iter().flatten())
    }

    async fn patch(
        &self,
        cache: &Cache<NodeFacts>,
        row: &Row<NodeFacts>,
        step: &Step<'_>,
        patch: Value,
    ) -> Option<String> {
        let (name, version) = (&row.value.name, &row.resource_version);
        let error = match patch_node(&self.client, name, version, patch).await {
            Ok(node) => {
                cache.learn(&node, NodeFacts::from(&node));
                self.announce(&node, &row.value, step);
                return None;
            }
            Err(error) => error,
        };
        // The write may have happened all the same, and the next pass must count it.
        if let Ok(node) = Api::<NpuNode>::all(self.client.clone()).get(name).await {
            cache.learn(&node, NodeFacts::from(&node));
        }
        if has_code(&error, 409) {
            cache.notify();
        }
        (!has_code(&error, 409) && !has_code(&error, 404))
            .then(|| format!("cannot patch node {name}: {}", explain(&error)))
    }

    fn announce(&self, node: &NpuNode, before: &NodeFacts, step: &Step) {
        let (subject, was) = (node.object_ref(&()), before.upgrade().map(|it| it.state));
        match (&step.record, &step.blocker) {
            (record, _) if record.as_ref().map(|it| it.state) == was => {}
            (None, _) if was == Some(State::Validating) => {
                self.events
                    .normal(subject, "NPUUpgraded", "the upgrade is complete");
            }
            (None, _) => self.events.normal(
                subject,
                "NPUUpgradeCancelled",
                "released without an upgrade",
            ),
            (Some(record), _) if record.state == State::Failed => {
                self.events
                    .warning(subject, "NPUUpgradeFailed", &record.message);
            }
            (Some(_), Some(blocker)) => {
                let note = format!("stopped waiting for {blocker}, and evicts now");
                self.events.warning(subject, "NPUUpgradeWaitTimedOut", note);
            }
            (Some(_), None) if was.is_none() => {
                self.events
                    .normal(subject, "NPUUpgradeStarted", "cordoned for an upgrade")
            }
            (Some(record), None) => tracing::info!(
                node = before.name,
                state = record.state.name(),
                "an upgrade moved on"
            ),
        }
    }
}

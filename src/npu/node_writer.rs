//! Carries out a plan: each node's labels, taint and condition, and the evictions.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{ObjectReference, Pod};
use kube::{Api, Client, Resource, api::Patch};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tracing::{info, warn};

use super::{
    desired_node::condition_patch,
    health::{Health, UNREADABLE_REPORT, Verdict},
    node::NodeFacts,
    plan::Plan,
    pod_lister::Listing,
    upgrade::Step,
    upgrade_record::State,
    user_pods::UserPod,
};
use crate::{
    api::{npu::node::NpuNode, text::some_of},
    model::time::Moment,
    runtime::{
        cache::{Cache, Row},
        cluster::Cluster,
        events::Events,
        requests::{evict_pod, explain, has_code, ignore_missing, patch_params},
    },
};

pub const CONCURRENT_WRITES: usize = 16;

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

    /// Notes on each pod why its last eviction was refused.
    pub fn add_refusals(&self, listing: &mut Listing) {
        let refusals = self.refusals.lock();
        for pod in listing.by_node.values_mut().flatten() {
            pod.refusal = refusals.get(&pod.uid).cloned();
        }
    }

    /// Writes the plan, whose nodes are those of `rows`. Returns what went wrong, if anything.
    pub async fn write(
        &self,
        cache: &Cache<NodeFacts>,
        rows: &[Row<NodeFacts>],
        plan: &Plan<'_>,
        now: Moment,
    ) -> Option<String> {
        let mut errors = Vec::new();
        for pod in &plan.rebooted_replicas {
            errors.extend(self.extend_tolerations(pod).await.err());
        }
        let mut writes = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            writes.push(self.write_node(cache, row, plan, index, now));
        }
        let results: Vec<_> = stream::iter(writes)
            .buffered(CONCURRENT_WRITES)
            .collect()
            .await;
        errors.extend(results.into_iter().filter_map(Result::err));
        for pod in &plan.restarts {
            match evict_pod(&self.client, &pod.namespace, &pod.name, &pod.uid).await {
                Ok(()) => info!(
                    namespace = pod.namespace,
                    pod = pod.name,
                    "removed an outdated pod"
                ),
                Err(error) => errors.push(format!(
                    "cannot evict the outdated pod {}/{}: {}",
                    pod.namespace,
                    pod.name,
                    explain(&error)
                )),
            }
        }
        self.evict_user_pods(plan).await;
        some_of(errors.into_iter())
    }

    async fn write_node(
        &self,
        cache: &Cache<NodeFacts>,
        row: &Row<NodeFacts>,
        plan: &Plan<'_>,
        index: usize,
        now: Moment,
    ) -> Result<(), String> {
        let (before, health) = (&*row.value, plan.health[index].as_ref());
        let written = async {
            if let Some(patch) = plan.desired(index).patch_for(before) {
                let node =
                    patch_node(&self.client, &before.name, &row.resource_version, patch).await?;
                cache.learn(&node, NodeFacts::from(&node));
                self.announce_upgrade(&node, before, &plan.upgrades[index]);
                self.announce_quarantine(&node, before, health);
            }
            let condition = health.and_then(|it| it.condition(&plan.nodes[index]));
            if let Some(patch) = condition_patch(before, condition.as_ref(), now) {
                let node = patch_condition(&self.client, &before.name, patch).await?;
                cache.learn(&node, NodeFacts::from(&node));
                self.announce_health(&node, before, health);
            }
            Ok(())
        };
        let Err(error) = written.await else {
            return Ok(());
        };
        // The write may have happened all the same, and the next pass must count it.
        if let Ok(node) = Api::<NpuNode>::all(self.client.clone())
            .get(&before.name)
            .await
        {
            cache.learn(&node, NodeFacts::from(&node));
        }
        if has_code(&error, 409) {
            cache.notify();
        } else if !has_code(&error, 404) {
            return Err(format!(
                "cannot patch node {}: {}",
                before.name,
                explain(&error)
            ));
        }
        Ok(())
    }

    async fn evict_user_pods(&self, plan: &Plan<'_>) {
        let upgraded = plan
            .upgrades
            .iter()
            .flat_map(|step| &step.evict)
            .map(|pod| (*pod, None));
        let stranded = plan.stranded.iter().map(|(node, pod)| (*pod, Some(*node)));
        let (evictions, mut refusals): (Vec<_>, _) =
            (upgraded.chain(stranded).collect(), HashMap::new());
        for (pod, faulty_node) in evictions {
            match (
                evict_pod(&self.client, &pod.namespace, &pod.name, &pod.uid).await,
                faulty_node,
            ) {
                (Ok(()), None) => info!(
                    namespace = pod.namespace,
                    pod = pod.name,
                    "evicted for a driver upgrade"
                ),
                (Ok(()), Some(node)) => {
                    let note = format!("evicted, as one of its chips on {node} has failed");
                    self.events
                        .warning(reference(pod), "NPUFaultEviction", note);
                }
                (Err(error), _) => {
                    let error = explain(&error);
                    if pod.refusal.is_none() {
                        warn!(
                            namespace = pod.namespace,
                            pod = pod.name,
                            error,
                            "cannot evict yet"
                        );
                    }
                    refusals.insert(pod.uid.clone(), error);
                }
            }
        }
        *self.refusals.lock() = refusals;
    }

    async fn extend_tolerations(&self, pod: &UserPod) -> Result<(), String> {
        let patch =
            json!({"metadata": {"uid": pod.uid}, "spec": {"tolerations": pod.reboot_tolerations}});
        let pods = Api::<Pod>::namespaced(self.client.clone(), &pod.namespace);
        ignore_missing(
            pods.patch_metadata(&pod.name, &patch_params(), &Patch::Merge(patch))
                .await,
        )
        .map_err(|error| {
            format!(
                "cannot prepare {} for a reboot: {}",
                pod.describe(),
                explain(&error)
            )
        })
    }

    fn announce_quarantine(&self, node: &NpuNode, before: &NodeFacts, health: Option<&Health>) {
        let subject = node.object_ref(&());
        match (
            before.is_quarantined(),
            NodeFacts::from(node).is_quarantined(),
            health,
        ) {
            (false, true, Some(health)) => self.events.warning(
                subject,
                "NPUQuarantined",
                format!("tainted for {}", health.message),
            ),
            (true, false, _) => {
                self.events
                    .normal(subject, "NPUQuarantineLifted", "the taint is removed")
            }
            _ => {}
        }
    }

    fn announce_health(&self, node: &NpuNode, before: &NodeFacts, health: Option<&Health>) {
        let Some(Health {
            verdict,
            reason,
            message,
            ..
        }) = health
        else {
            return;
        };
        let was_unhealthy = before
            .health
            .as_ref()
            .is_some_and(|it| it.status == "False");
        let subject = node.object_ref(&());
        match verdict {
            Verdict::Unhealthy => self.events.warning(subject, "NPUFault", message),
            Verdict::Healthy if was_unhealthy => {
                self.events.normal(subject, "NPURecovered", message)
            }
            Verdict::Unknown if *reason == UNREADABLE_REPORT => {
                self.events.warning(subject, "NPUReportUnreadable", message)
            }
            _ => {}
        }
    }

    /// Tells of a step that has just been written.
    fn announce_upgrade(&self, node: &NpuNode, before: &NodeFacts, step: &Step) {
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
            (Some(record), None) => info!(
                node = before.name,
                state = record.state.name(),
                "an upgrade moved on"
            ),
        }
    }
}

fn reference(pod: &UserPod) -> ObjectReference {
    ObjectReference {
        api_version: Some("v1".into()),
        kind: Some("Pod".into()),
        namespace: Some(pod.namespace.clone()),
        name: Some(pod.name.clone()),
        uid: Some(pod.uid.clone()),
        ..ObjectReference::default()
    }
}

/// Applies `patch` only if the node is still at `version`.
pub async fn patch_node(
    client: &Client,
    name: &str,
    version: &str,
    mut patch: Value,
) -> kube::Result<NpuNode> {
    patch["metadata"]["resourceVersion"] = json!(version);
    Api::all(client.clone())
        .patch(name, &patch_params(), &Patch::Merge(patch))
        .await
}

pub async fn patch_condition(client: &Client, name: &str, patch: Value) -> kube::Result<NpuNode> {
    Api::all(client.clone())
        .patch_status(name, &patch_params(), &Patch::Strategic(patch))
        .await
}

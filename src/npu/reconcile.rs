//! One pass over the policy: observe, decide, apply, report.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use futures::future::join_all;
use kube::{Api, Resource, ResourceExt, api::Patch};
use parking_lot::Mutex;
use serde_json::json;
use tracing::info;

use super::{
    Operator,
    cache::Caches,
    component::Component,
    node::{NodeFacts, USUAL_SOCKET},
    node_writer::NodeWriter,
    object::digest,
    render::{self, AdmissionCache, Rendered},
    site::{self, Site},
    status::{Findings, READY},
    sync::{Applied, Outcome, Syncer, shared},
    upgrade::{Rollout, State},
    withdraw,
};
use crate::{
    api::npu::{POLICY_NAME, Policy, PolicySpec, keys, status::PolicyStatus},
    api::text::some_of,
    runtime::{
        self,
        requests::{explain, patch_params},
    },
};

const WHILE_NOT_READY: Duration = Duration::from_secs(5);
const WITHOUT_NFD: Duration = Duration::from_secs(30);

/// Lives as long as one policy and one term as leader.
pub struct Reconciler {
    pub operator: Arc<Operator>,
    pub cache: Caches,
    applied: Applied,
    /// The generation for which, and the time at which, namespaces and CRDs were last seen to.
    shared_checked: Mutex<Option<(Option<i64>, Instant)>>,
    nodes: NodeWriter,
}

impl Reconciler {
    pub fn new(operator: Arc<Operator>) -> Self {
        Self {
            nodes: NodeWriter::new(&operator.cluster),
            operator,
            cache: Caches::new(),
            applied: Applied::default(),
            shared_checked: Mutex::default(),
        }
    }

    fn client(&self) -> &kube::Client {
        &self.operator.cluster.client
    }

    /// Returns how long the next pass may wait.
    pub async fn reconcile(&self) -> anyhow::Result<Duration> {
        // Not from a cache, so that a pause or a deletion takes hold at once.
        let policy = Api::<Policy>::all(self.client().clone())
            .get_opt(POLICY_NAME)
            .await;
        let Some(mut policy) =
            policy.map_err(|error| anyhow!("cannot read the policy: {}", explain(&error)))?
        else {
            return Ok(self.operator.resync);
        };
        let is_deleted = policy.metadata.deletion_timestamp.is_some();
        if !is_deleted
            && !policy.spec.paused
            && !policy.finalizers().iter().any(|it| it == keys::FINALIZER)
        {
            withdraw::set_finalizer(self.client(), &policy, true).await?;
        }
        if is_deleted && !policy.spec.paused {
            let is_replacing = |node: &NodeFacts| {
                node.upgrade()
                    .is_some_and(|it| it.state == State::ReplacingDriver)
            };
            if !self
                .cache
                .nodes
                .rows()
                .iter()
                .any(|row| is_replacing(&row.value))
            {
                let done = withdraw::uninstall(self.client(), false).await?;
                info!(
                    changes = done.len(),
                    "withdrew from the nodes, as the policy is deleted"
                );
                return Ok(self.operator.resync);
            }
            // Only to see those installers through.
            policy.spec.driver.upgrade_policy.auto_upgrade = false;
        }
        let outcome = self.converge(&policy).await;
        if outcome.is_err() {
            *self.shared_checked.lock() = None;
        }
        outcome
    }

    async fn converge(&self, policy: &Policy) -> anyhow::Result<Duration> {
        let spec = &policy.spec;
        let (mut nodes, pods) = (self.cache.nodes.rows(), self.cache.pods.rows());
        let has_nfd_labels = nodes.iter().any(|row| row.value.has_nfd_labels);
        nodes.retain(|row| row.value.concerns_us());
        let facts: Vec<_> = nodes.iter().map(|row| &*row.value).collect();
        let around = cache(self.operator.namespaces.of(policy), spec, &facts);
        let stack = render::render(&self.operator.catalog, spec, &around);
        let sites = site::sites(
            facts.into_iter(),
            pods.iter().map(|row| &*row.value),
            &stack,
        );

        let mut errors = Vec::new();
        let outcomes = self.sync(policy, &stack, &sites, &mut errors).await;
        let jobs = self.nodes.jobs(&sites, spec, &mut errors).await;
        let now = runtime::now();
        let steps = Rollout {
            policy: &spec.driver.upgrade_policy,
            is_on: spec.driver.upgrade_policy.auto_upgrade,
            driver: spec.driver.named_version(),
            goal: goal(&stack),
            templates_are_current: templates_are_current(&outcomes),
            jobs: &jobs,
            now,
        }
        .plan(&sites);
        if !spec.paused {
            let adopting: BTreeSet<_> = (outcomes.iter())
                .filter_map(|(component, outcome)| {
                    matches!(outcome, Outcome::AwaitsGates).then_some(*component)
                })
                .collect();
            errors.extend(
                self.nodes
                    .write(&self.cache.nodes, &nodes, &sites, &steps, &adopting)
                    .await,
            );
        }

        let status = Findings {
            policy,
            namespace: &around.namespace,
            outcomes: &outcomes,
            sites: &sites,
            steps: &steps,
            has_nfd_labels,
            errors: &errors,
            now,
        }
        .status();
        self.operator.metrics.show(&status, &sites);
        self.report(policy, &status).await?;
        errors.extend(outcomes.iter().filter_map(|(_, outcome)| match outcome {
            Outcome::Failed(error) => Some(error.clone()),
            _ => None,
        }));
        match some_of(errors.into_iter()) {
            Some(errors) => Err(anyhow!(errors)),
            None if status.phase != READY => Ok(WHILE_NOT_READY.min(self.operator.resync)),
            None if !has_nfd_labels => Ok(WITHOUT_NFD.min(self.operator.resync)),
            None => Ok(self.operator.resync),
        }
    }

    async fn sync(
        &self,
        policy: &Policy,
        stack: &[Rendered],
        sites: &[Site<'_>],
        errors: &mut Vec<String>,
    ) -> Vec<(Component, Outcome)> {
        let may_write = !policy.spec.paused && policy.metadata.deletion_timestamp.is_none();
        if may_write && let Err(error) = self.see_to_shared(policy, stack).await {
            errors.push(error.to_string());
        }
        let syncer = Syncer {
            client: self.client(),
            owner: json!(policy.controller_owner_ref(&())),
            labelled: self.cache.labelled(),
            applied: &self.applied,
            is_paused: !may_write,
        };
        let outcomes = join_all(stack.iter().map(|rendered| {
            let component = rendered.component;
            let mut hosts = sites.iter().filter(|site| site.slot(component).is_some());
            syncer.sync(
                rendered,
                hosts.all(|site| site.node.has_open_gate(component)),
            )
        }));
        let outcomes: Vec<_> = stack
            .iter()
            .map(|it| it.component)
            .zip(outcomes.await)
            .collect();
        if may_write {
            errors.extend(syncer.prune(stack).await);
        }
        // The installer has no status of its own.
        match outcomes.last() {
            Some((Component::Installer, Outcome::Conflict(key))) => {
                errors.push(format!("{key} is not this policy's"))
            }
            Some((Component::Installer, Outcome::Failed(error))) => errors.push(error.clone()),
            _ => {}
        }
        outcomes
    }

    /// These aren't watched, so they are checked for each generation and at each resync.
    async fn see_to_shared(&self, policy: &Policy, stack: &[Rendered]) -> anyhow::Result<()> {
        let generation = policy.metadata.generation;
        let checked = *self.shared_checked.lock();
        if checked
            .is_some_and(|(known, at)| known == generation && at.elapsed() < self.operator.resync)
        {
            return Ok(());
        }
        let uid = policy.uid().unwrap_or_default();
        for line in shared::disown(self.client(), &self.operator.catalog, &uid, false).await? {
            info!("{line}");
        }
        shared::create_absent(self.client(), &render::shared(stack)).await?;
        *self.shared_checked.lock() = Some((generation, Instant::now()));
        Ok(())
    }

    async fn report(&self, policy: &Policy, status: &PolicyStatus) -> anyhow::Result<()> {
        if policy.status.as_ref() == Some(status) {
            return Ok(());
        }
        let patch = Patch::Merge(json!({"metadata": {"uid": policy.uid()}, "status": status}));
        let api = Api::<Policy>::all(self.client().clone());
        (api.patch_status(POLICY_NAME, &patch_params(), &patch).await)
            .map_err(|error| anyhow!("cannot write the policy's status: {}", explain(&error)))?;
        let verdict = |status: &PolicyStatus| {
            status
                .conditions
                .iter()
                .find(|it| it.status == "True")
                .cloned()
        };
        let before = policy.status.as_ref().and_then(verdict).map(|it| it.reason);
        if let Some(now) = verdict(status).filter(|it| Some(&it.reason) != before.as_ref()) {
            let (events, subject) = (&self.operator.cluster.events, policy.object_ref(&()));
            match now.reason.as_str() {
                _ if now.type_ == READY => events.normal(subject, "Ready", now.message),
                "ComponentNotReady" | "Upgrading" => {
                    events.normal(subject, "RollingOut", now.message)
                }
                _ => events.warning(subject, "NotReady", now.message),
            }
        }
        Ok(())
    }
}

fn cache(namespace: &str, spec: &PolicySpec, nodes: &[&NodeFacts]) -> AdmissionCache {
    let selector = &spec.vcscheduler.workload.basics.placement.node_selector;
    let is_master = |node: &NodeFacts| {
        node.label(keys::MASTER_SELECTOR)
            .map_or(node.is_control_plane, |it| it == keys::MASTER)
    };
    let mut architectures = BTreeMap::<&str, usize>::new();
    for node in nodes
        .iter()
        .filter(|node| is_master(node) && node.matches(selector) && !node.architecture.is_empty())
    {
        *architectures.entry(&node.architecture).or_default() += 1;
    }
    let commonest = architectures.into_iter().max_by_key(|(_, count)| *count);
    let unusual_socket = |node: &&NodeFacts| {
        let socket = node
            .socket()
            .ok()
            .filter(|it| node.has_npu() && *it != USUAL_SOCKET)?;
        Some((node.name.clone(), socket.to_owned()))
    };
    AdmissionCache {
        namespace: namespace.into(),
        architecture: commonest
            .map_or("arm64", |(architecture, _)| architecture)
            .into(),
        sockets: nodes.iter().filter_map(unusual_socket).collect(),
        is_installing: nodes
            .iter()
            .any(|node| node.upgrade().is_some_and(|it| it.is_installing)),
    }
}

fn is_upgraded(component: Component) -> bool {
    component.follows_upgrade_policy() || component == Component::Installer
}

fn goal(stack: &[Rendered]) -> String {
    let upgraded = stack.iter().filter(|it| is_upgraded(it.component));
    digest(&upgraded.map(|it| it.revision.as_str()).collect())
}

fn templates_are_current(outcomes: &[(Component, Outcome)]) -> bool {
    (outcomes.iter().filter(|(component, _)| is_upgraded(*component))).all(|(_, outcome)| {
        matches!(outcome, Outcome::Synced(it) if it["status"]["observedGeneration"] == it["metadata"]["generation"])
    })
}

//! One pass over the policy: observe, decide, apply, report.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use futures::future::join_all;
use kube::{Api, Resource, ResourceExt, api::Patch};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tracing::info;

use super::{
    cache::Caches,
    component::Component,
    defaults::Choices,
    deletion,
    node_stack::{self, NodeStack},
    node_writer::NodeWriter,
    object::Key,
    operator::Operator,
    plan::{self, Observed, Plan},
    pod_lister::PodLister,
    render::{self, ClusterFacts, Rendered},
    status::{QUARANTINE_HALTED, READY, StatusInputs},
    sync::{Applied, SyncOutcome, Syncer, anchor, shared},
    teardown,
};
use crate::{
    api::npu::{POLICY_NAME, Policy, status::PolicyStatus},
    api::text::some_of,
    runtime::{
        self,
        requests::{explain, patch_params},
        version::kubernetes_minor,
    },
};

/// How soon a pass is repeated while it waits for something that isn't watched.
const WHILE_WAITING: Duration = Duration::from_secs(5);
const WITHOUT_NFD: Duration = Duration::from_secs(30);

/// Lives as long as one policy and one term as leader.
pub struct Reconciler {
    pub operator: Arc<Operator>,
    pub cache: Caches,
    applied: Applied,
    /// The generation for which, and the time at which, namespaces and CRDs were last checked.
    shared_checked: Mutex<Option<(Option<i64>, Instant)>>,
    /// The minor version of Kubernetes, and when it was read.
    kubernetes: Mutex<Option<(u32, Instant)>>,
    pods: PodLister,
    nodes: NodeWriter,
}

impl Reconciler {
    pub fn new(operator: Arc<Operator>) -> Self {
        Self {
            nodes: NodeWriter::new(&operator.cluster),
            pods: PodLister::new(
                &operator.cluster.client,
                &operator.cluster.options.namespace,
            ),
            operator,
            cache: Caches::new(),
            applied: Applied::default(),
            shared_checked: Mutex::default(),
            kubernetes: Mutex::default(),
        }
    }

    fn client(&self) -> &kube::Client {
        &self.operator.cluster.client
    }

    /// Makes one pass, and returns how long the next may wait.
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
        let mut deletion_blocker = None;
        match policy.metadata.deletion_timestamp {
            _ if policy.spec.paused => {}
            None if teardown::has_finalizer(&policy) => {}
            None => teardown::set_finalizer(self.client(), &policy, true).await?,
            Some(_) => {
                deletion_blocker =
                    deletion::proceed(self.client(), &policy, &self.cache, &self.pods).await?;
                if deletion_blocker.is_none() {
                    return Ok(self.operator.resync);
                }
                // No node starts, and the installers that run are seen through.
                policy.spec.driver.upgrade_policy.auto_upgrade = false;
            }
        }
        let outcome = self.converge(&policy, deletion_blocker).await;
        if outcome.is_err() {
            *self.shared_checked.lock() = None;
        }
        outcome
    }

    async fn converge(
        &self,
        policy: &Policy,
        deletion_blocker: Option<String>,
    ) -> anyhow::Result<Duration> {
        let (spec, kubernetes_minor) = (&policy.spec, self.kubernetes_minor().await?);
        let (mut rows, pods, reports) = (
            self.cache.nodes.rows(),
            self.cache.pods.rows(),
            self.cache.reports(),
        );
        let has_nfd_labels = rows.iter().any(|row| row.value.has_nfd_labels);
        rows.retain(|row| row.value.is_relevant());
        let facts: Vec<_> = rows.iter().map(|row| &*row.value).collect();

        let cluster = ClusterFacts {
            namespace: self.operator.namespaces.of(policy).into(),
            architecture: plan::scheduler_architecture(spec, &facts).into(),
            sockets: plan::unusual_sockets(&facts),
            is_installing: facts
                .iter()
                .any(|node| node.upgrade().is_some_and(|it| it.is_installing)),
            choices: Choices::of(policy, kubernetes_minor),
            labelled: self.cache.labelled(),
        };
        let stack = render::render(&self.operator.catalog, spec, &cluster);
        let nodes = node_stack::join(
            facts.into_iter(),
            pods.iter().map(|row| &*row.value),
            &stack,
        );

        let mut errors = Vec::new();
        let outcomes = self
            .sync(policy, &stack, &nodes, &cluster.labelled, &mut errors)
            .await;
        let mut plan = Plan::begin(spec, &nodes, reports.iter().map(|it| &**it));
        let mut listing = self.pods.current(&plan.nodes_to_list(), spec).await;
        self.nodes.add_refusals(&mut listing);
        errors.extend(some_of(listing.errors.iter().cloned()));
        let survey = self.pods.survey(&plan.nodes_to_survey(spec), spec).await;
        let now = runtime::now();
        plan.complete(&Observed {
            policy,
            stack: &stack,
            outcomes: &outcomes,
            pods: &listing.by_node,
            surveyed_pods: &survey.by_node,
            now,
        });
        if !spec.paused {
            errors.extend(self.nodes.write(&self.cache.nodes, &rows, &plan, now).await);
        }

        let status = StatusInputs {
            policy,
            cluster: &cluster,
            kubernetes_minor,
            outcomes: &outcomes,
            plan: &plan,
            has_nfd_labels,
            deletion_blocker,
            errors: &errors,
            now,
        }
        .status();
        self.operator.metrics.show(&status, &plan);
        self.report(policy, &status).await?;
        errors.extend(outcomes.iter().filter_map(|(_, outcome)| match outcome {
            SyncOutcome::Failed(error) => Some(error.clone()),
            _ => None,
        }));
        let delay = match some_of(errors.into_iter()) {
            Some(errors) => return Err(anyhow!(errors)),
            None if status.phase != READY || !plan.stranded.is_empty() => WHILE_WAITING,
            None if !has_nfd_labels => WITHOUT_NFD,
            None => Duration::MAX,
        };
        Ok(delay.min(self.operator.resync))
    }

    async fn kubernetes_minor(&self) -> anyhow::Result<u32> {
        let known = *self.kubernetes.lock();
        if let Some((minor, _)) = known.filter(|(_, at)| at.elapsed() < self.operator.resync) {
            return Ok(minor);
        }
        let version = self.client().apiserver_version().await;
        let version = version
            .map_err(|error| anyhow!("cannot read the version of Kubernetes: {}", explain(&error)))?
            .git_version;
        let minor = kubernetes_minor(&version)
            .with_context(|| format!("{version:?} is no version of Kubernetes"))?;
        *self.kubernetes.lock() = Some((minor, Instant::now()));
        Ok(minor)
    }

    /// Applies and prunes the policy's objects, and returns how each component fared.
    async fn sync(
        &self,
        policy: &Policy,
        stack: &[Rendered],
        nodes: &[NodeStack<'_>],
        labelled: &BTreeMap<Key, Arc<Value>>,
        errors: &mut Vec<String>,
    ) -> Vec<(Component, SyncOutcome)> {
        let is_deleted = policy.metadata.deletion_timestamp.is_some();
        let may_write = !policy.spec.paused && !is_deleted;
        if may_write && let Err(error) = self.ensure_shared(policy, stack).await {
            errors.push(error.to_string());
        }
        let owner = json!(policy.controller_owner_ref(&()));
        let anchor = anchor::ensure(self.client(), labelled, &owner, may_write).await;
        let anchor = anchor.unwrap_or_else(|error| {
            errors.push(error.to_string());
            None
        });
        let syncer = Syncer {
            client: self.client(),
            owners: [owner.clone()]
                .into_iter()
                .chain(anchor)
                .filter(|_| !is_deleted)
                .collect(),
            owner,
            labelled,
            applied: &self.applied,
            is_paused: !may_write,
        };
        let outcomes = join_all(stack.iter().map(|rendered| {
            let component = rendered.component;
            let mut hosts = nodes.iter().filter(|node| node.slot(component).is_some());
            syncer.sync(
                rendered,
                hosts.all(|node| node.facts.has_open_gate(component)),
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
        // These have no status of their own.
        for (_, outcome) in outcomes.iter().filter(|(it, _)| it.is_upgrade_helper()) {
            match outcome {
                SyncOutcome::Conflict(key) => errors.push(format!("{key} is not this policy's")),
                SyncOutcome::Failed(error) => errors.push(error.clone()),
                _ => {}
            }
        }
        outcomes
    }

    /// Creates the namespaces and CRDs. They aren't watched, so this is done for each generation
    /// and at each resync.
    async fn ensure_shared(&self, policy: &Policy, stack: &[Rendered]) -> anyhow::Result<()> {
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

    /// Writes the status if it has changed, with an Event for a new verdict.
    async fn report(&self, policy: &Policy, status: &PolicyStatus) -> anyhow::Result<()> {
        if policy.status.as_ref() == Some(status) {
            return Ok(());
        }
        let patch = Patch::Merge(json!({"metadata": {"uid": policy.uid()}, "status": status}));
        let api = Api::<Policy>::all(self.client().clone());
        (api.patch_status(POLICY_NAME, &patch_params(), &patch).await)
            .map_err(|error| anyhow!("cannot write the policy's status: {}", explain(&error)))?;
        let (events, subject) = (&self.operator.cluster.events, policy.object_ref(&()));
        let halt = |status: &PolicyStatus| {
            status
                .conditions
                .iter()
                .find(|it| it.type_ == QUARANTINE_HALTED)
                .cloned()
        };
        if let (None, Some(halt)) = (policy.status.as_ref().and_then(halt), halt(status)) {
            events.warning(subject.clone(), QUARANTINE_HALTED, halt.message);
        }
        let verdict = |status: &PolicyStatus| {
            status
                .conditions
                .iter()
                .find(|it| it.status == "True")
                .cloned()
        };
        let before = policy.status.as_ref().and_then(verdict).map(|it| it.reason);
        if let Some(now) = verdict(status).filter(|it| Some(&it.reason) != before.as_ref()) {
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

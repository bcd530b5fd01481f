//! Decides every node's offer each period, and writes what has changed.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::{channel::mpsc, future::join_all};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, Patch},
    runtime::watcher::Config,
};
use tracing::{debug, info, warn};

use super::{
    metrics::{OfferMetrics, Overview},
    node_headroom::node_headroom,
    node_patch::NodePatch,
    queue::{Failure, Queue, Urgency},
    recommendation::Recommendation,
    stored::{StoredHeadroom, is_behind, take_over},
};
use crate::{
    api::{
        node::SlimNode,
        node_headroom::{NodeHeadroom, SlimNodeHeadroom},
    },
    colocation::policies::Policies,
    model::{reason::Reason, sharing::Room, state::SharedState},
    runtime::{
        cache::Cache,
        cluster::Cluster,
        controller::start_controller,
        requests::{apply_params, explain, has_code, ignore_missing, list_where, retry_after},
        tasks::every,
        watch::{Watch, WatchStatus},
    },
};

const WRITERS: usize = 10;

pub struct Publisher {
    cluster: Cluster,
    state: SharedState,
    policies: Policies,
    /// Whether new BE pods wait behind a gate.
    has_gates: bool,
    headrooms: Cache<StoredHeadroom>,
    /// Those of pods, nodes and policies. No offer rises unless each is current.
    inputs: OnceLock<Vec<WatchStatus>>,
    queue: Queue,
    metrics: OfferMetrics,
    /// Set while a term is under way with every cache, and so all saved history, loaded.
    in_term: AtomicBool,
}

enum Write {
    Node(NodePatch),
    /// `None` deletes it.
    NodeHeadroom(Option<Box<NodeHeadroom>>),
}

/// Ends the term when it is dropped.
struct Term<'a>(&'a Publisher);

impl Drop for Term<'_> {
    fn drop(&mut self) {
        self.0.in_term.store(false, Ordering::Release);
        self.0.metrics.show(Overview::default());
    }
}

impl Publisher {
    pub fn new(
        cluster: &Cluster,
        state: &SharedState,
        policies: &Policies,
        has_gates: bool,
    ) -> prometheus::Result<Self> {
        Ok(Self {
            cluster: cluster.clone(),
            state: state.clone(),
            policies: policies.clone(),
            has_gates,
            headrooms: Cache::default(),
            inputs: OnceLock::new(),
            queue: Queue::default(),
            metrics: OfferMetrics::register(&cluster.metrics)?,
            in_term: AtomicBool::new(false),
        })
    }

    /// Publishes while this replica leads, once `inputs` and `checkpoints` have their first lists.
    pub fn start(
        self: &Arc<Self>,
        period: Duration,
        inputs: Vec<WatchStatus>,
        checkpoints: Option<WatchStatus>,
    ) {
        let mut watches = self.inputs.get_or_init(|| inputs).clone();
        watches.extend(checkpoints);
        let index = (self.headrooms).index(|object: &SlimNodeHeadroom| Ok(Some(object.into())));
        let watch = Watch::new(&self.cluster.client, Api::all, Config::default());
        watches.push(start_controller(&self.cluster, watch, index));
        let shared = self.clone();
        self.cluster.spawn_while_leading("recommender", move || {
            let (publisher, watches) = (shared.clone(), watches.clone());
            async move {
                join_all(watches.iter().map(WatchStatus::listed)).await;
                let _term = publisher.begin_term();
                let (failed, retries) = mpsc::unbounded();
                tokio::join!(
                    publisher.pass_periodically(period),
                    join_all((0..WRITERS).map(|_| publisher.write_queued(&failed))),
                    publisher.queue.retry_each(retries),
                );
            }
        });
    }

    /// Whether reports are taken and offers are made.
    pub fn is_acting(&self) -> bool {
        self.in_term.load(Ordering::Acquire) && self.cluster.leadership.is_leader()
    }

    /// Queues a node whose offer should fall, without waiting for the next pass.
    pub fn shrink_at_once(&self, name: &str) {
        if self.is_acting()
            && self.recommend(name, |wanted| self.urgency(name, wanted)) == Some(Urgency::Shrink)
        {
            self.queue.push(name, Urgency::Shrink);
        }
    }

    /// [`Self::shrink_at_once`] as a callback.
    pub fn shrinker(self: &Arc<Self>) -> impl Fn(&str) + use<> {
        let publisher = self.clone();
        move |name| publisher.shrink_at_once(name)
    }

    fn begin_term(&self) -> Term<'_> {
        let (mut state, dry_run) = (self.state.write(), self.cluster.options.dry_run);
        // Also from those of nodes that are gone.
        for pool in self
            .headrooms
            .read()
            .values()
            .filter_map(|row| row.value.pool())
        {
            state.pool.restore(pool);
        }
        for name in state.node_names() {
            if let Some(node) = state.node_mut(&name) {
                let stored = self.headrooms.get(&name);
                take_over(
                    &name,
                    node,
                    stored.as_deref(),
                    dry_run,
                    self.cluster.clock.now(),
                );
            }
        }
        self.queue.clear();
        self.in_term.store(true, Ordering::Release);
        Term(self)
    }

    /// Takes the lock for one node at a time, so that a pass never holds up a report for long.
    fn recommend<T>(&self, name: &str, then: impl FnOnce(Option<&Recommendation<'_>>) -> T) -> T {
        let state = self.state.read();
        let now = self.cluster.clock.now();
        let mut wanted = Recommendation::new(name, &state, &self.policies, self.is_current(), now);
        if let Some(it) = wanted.as_mut().filter(|_| self.has_gates) {
            it.decision = it.decision.keeping_running_pods(it.node.offer());
        }
        then(wanted.as_ref())
    }

    /// Whether the watches of pods, nodes and policies are.
    pub fn is_current(&self) -> bool {
        (self.inputs.get().into_iter().flatten()).all(WatchStatus::is_current)
    }

    /// What a node has for BE pods: its published offer, less a shrink that is on its way.
    pub fn room(&self, name: &str) -> Option<Room> {
        let (state, now) = (self.state.read(), self.cluster.clock.now());
        let wanted = Recommendation::new(name, &state, &self.policies, true, now)?;
        let (decision, published) = (wanted.decision, wanted.node.offer().published());
        Some(Room {
            offer: decision.offer?.min(published.amounts().unwrap_or_default()),
            warming: decision.breakdown.warming,
            closed: Some(decision.reason).filter(|reason| !reason.is_open()),
            ..Room::default()
        })
    }

    fn urgency(&self, name: &str, wanted: Option<&Recommendation<'_>>) -> Option<Urgency> {
        let (stored, dry_run) = (self.headrooms.get(name), self.cluster.options.dry_run);
        match wanted.and_then(|wanted| NodePatch::new(wanted, dry_run)) {
            Some(patch) => Some(patch.urgency),
            None => is_behind(stored.as_deref(), wanted, dry_run).then_some(Urgency::NodeHeadroom),
        }
    }

    async fn pass_periodically(&self, period: Duration) {
        let mut periods = every(period);
        loop {
            tokio::select! {
                _ = periods.tick() => {}
                () = self.policies.stopped.notified() => {}
            }
            let timer = self.metrics.pass_seconds.start_timer();
            let mut overview = Overview::default();
            let mut names = self.state.read().node_names();
            let stored = self.headrooms.read().keys().cloned().collect::<Vec<_>>();
            let is_orphan = |name: &String| self.state.read().node(name).is_none();
            names.extend(stored.into_iter().filter(is_orphan).map(Into::into));
            for name in names {
                let urgency = self.recommend(&name, |wanted| {
                    wanted.inspect(|wanted| overview.add(&name, wanted));
                    self.urgency(&name, wanted)
                });
                urgency.inspect(|urgency| self.queue.push(&name, *urgency));
                // Lets the writers start on the first nodes, and other tasks share this thread.
                tokio::task::coop::consume_budget().await;
            }
            self.metrics.show(overview);
            timer.observe_duration();
        }
    }

    /// A shrink that fails goes to `failed`, with the least time to wait. Anything else waits for
    /// the next pass.
    async fn write_queued(&self, failed: &mpsc::UnboundedSender<Failure>) {
        let dry_run = self.cluster.options.dry_run;
        loop {
            let name = self.queue.take().await;
            // Decided anew, as the node may have waited for long.
            let write = self.recommend(&name, |wanted| match self.urgency(&name, wanted)? {
                Urgency::NodeHeadroom => {
                    let object = wanted.and_then(|wanted| node_headroom(wanted, dry_run));
                    Some(Write::NodeHeadroom(object.map(Box::new)))
                }
                _ => NodePatch::new(wanted?, dry_run).map(Write::Node),
            });
            let is_shrink =
                matches!(&write, Some(Write::Node(it)) if it.urgency == Urgency::Shrink);
            let outcome = match write {
                Some(Write::Node(patch)) => self.write_node(&name, patch).await,
                Some(Write::NodeHeadroom(object)) => self.write_headroom(&name, object).await,
                None => Ok(()),
            };
            match &outcome {
                Ok(()) => {}
                Err(error) if has_code(error, 409) => {
                    debug!(node = &*name, "the node changed first")
                }
                Err(error) => warn!(
                    node = &*name,
                    error = explain(error),
                    "a write failed and will be retried"
                ),
            }
            match outcome {
                Err(error) if is_shrink => drop(failed.unbounded_send(Failure {
                    node: name,
                    retry_after: retry_after(&error),
                })),
                _ => self.queue.done(&name),
            }
        }
    }

    async fn write_node(&self, name: &str, patch: NodePatch) -> kube::Result<()> {
        let facts = match self.cluster.options.dry_run {
            true => None,
            false => match patch.send(&self.cluster.urgent_client, name).await {
                Ok(node) => Some(node.facts()),
                Err(error) => {
                    if has_code(&error, 409) && patch.urgency == Urgency::Shrink {
                        self.refresh(name, &patch.resource_version).await?;
                    }
                    return Err(error);
                }
            },
        };
        if let Some(node) = self.state.write().node_mut(name) {
            node.confirm(patch.offer, &patch.resource_version, facts);
        }
        match patch.offer {
            Some(offer) => {
                info!(node = name, cpu = %offer.cpu, memory = %offer.memory, reason = ?patch.reason, "offered")
            }
            None => info!(node = name, "removed the best-effort resources"),
        }
        self.queue.push(name, Urgency::NodeHeadroom);
        Ok(())
    }

    /// Reads a Node that has changed since `version`, so that a shrink needn't wait for the watch.
    async fn refresh(&self, name: &str, version: &str) -> kube::Result<()> {
        let api = Api::<SlimNode>::all(self.cluster.urgent_client.clone());
        let found = list_where(&api, &format!("metadata.name={name}"), |_| true).await?;
        let mut state = self.state.write();
        let known = state.node(name).and_then(|node| node.facts.as_ref());
        if known.is_some_and(|facts| *facts.resource_version == *version)
            && let [node] = &*found
        {
            state.put_node(name, node.facts()).observe(node.published());
        }
        Ok(())
    }

    async fn write_headroom(
        &self,
        name: &str,
        wanted: Option<Box<NodeHeadroom>>,
    ) -> kube::Result<()> {
        let api = Api::<SlimNodeHeadroom>::all(self.cluster.urgent_client.clone());
        let Some(wanted) = wanted else {
            ignore_missing(api.delete(name, &DeleteParams::default()).await)?;
            self.headrooms.remove(name);
            return Ok(());
        };
        let before = self.headrooms.get(name);
        let written = (api.patch(name, &apply_params(), &Patch::Apply(&wanted))).await?;
        match before {
            Some(_) => self.headrooms.learn(&written, (&written).into()),
            None => self.headrooms.learn_created(&written, (&written).into()),
        }
        let was = before.and_then(|stored| Some(stored.status.as_ref()?.reason));
        self.announce(was.unwrap_or(Reason::NeverReported), &wanted);
        Ok(())
    }

    /// Publishes an Event on the Node when its offer stops following usage, and when it does so
    /// again.
    fn announce(&self, was: Reason, headroom: &NodeHeadroom) {
        let reason = headroom.status.as_ref().map_or(was, |status| status.reason);
        if was == reason || (was.is_routine() && reason.is_routine()) {
            return;
        }
        let node = ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Node".into()),
            name: headroom.metadata.name.clone(),
            uid: (headroom.owner_references().first()).map(|node| node.uid.clone()),
            ..ObjectReference::default()
        };
        let events = &self.cluster.events;
        match reason.is_routine() {
            true => events.normal(node, "OfferOpened", reason.message()),
            false => events.warning(node, "OfferRestricted", reason.message()),
        }
    }
}

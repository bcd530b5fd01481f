//! The Pod and Node controllers, which fill the cluster state.

use std::{sync::Arc, time::Duration};

use kube::{Api, runtime::watcher::Config};

use super::sharing::Ledger;
use crate::{
    api::{
        node::SlimNode,
        pod::{SlimPod, UNFINISHED},
    },
    model::state::SharedState,
    runtime::{
        cache::Index,
        cluster::Cluster,
        controller::start_controller,
        tasks::every,
        watch::{Listing, Watch, WatchStatus},
    },
};

/// Called with the name of a node whose offer may have to fall.
pub trait OnChange: Fn(&str) + Send + Sync + 'static {}
impl<F: Fn(&str) + Send + Sync + 'static> OnChange for F {}

/// A second index that sees every bound pod, and needs no watch of its own.
pub type PodObserver = Box<dyn Index<SlimPod>>;

/// Fills the state for a webhook that runs alone.
pub fn watch_without_offers(
    cluster: &Cluster,
    state: &SharedState,
    ledger: &Arc<Ledger>,
    observer: Option<PodObserver>,
) {
    watch_nodes(cluster, state, |_: &str| {});
    watch_pods(cluster, state, ledger, observer, |_: &str| {});
}

pub fn watch_nodes(cluster: &Cluster, state: &SharedState, changed: impl OnChange) -> WatchStatus {
    let index = NodeIndex {
        state: state.clone(),
        changed,
        dry_run: cluster.options.dry_run,
    };
    let paged = Config::default().page_size(250);
    start_controller(cluster, Watch::new(&cluster.client, Api::all, paged), index)
}

/// One watch has the bound pods and those that wait, so that none is in neither for a moment.
pub fn watch_pods(
    cluster: &Cluster,
    state: &SharedState,
    ledger: &Arc<Ledger>,
    observer: Option<PodObserver>,
    changed: impl OnChange,
) -> WatchStatus {
    let watch = Watch::new(
        &cluster.client,
        Api::all,
        Config::default().fields(UNFINISHED),
    );
    start_controller(
        cluster,
        watch,
        PodIndex {
            state: state.clone(),
            ledger: ledger.clone(),
            observer,
            changed,
        },
    )
}

/// Drops the histories that have expired, every `interval`.
pub fn forget_periodically(cluster: &Cluster, state: &SharedState, interval: Duration) {
    let state = state.clone();
    cluster.tasks.spawn("history GC", async move {
        let mut sweeps = every(interval);
        loop {
            sweeps.tick().await;
            state.write().forget_expired();
        }
    });
}

/// The ledger is told last: room must not look free before the offer can follow.
struct PodIndex<F> {
    state: SharedState,
    ledger: Arc<Ledger>,
    observer: Option<PodObserver>,
    changed: F,
}

impl<F: OnChange> PodIndex<F> {
    fn unbind(&self, key: &str) {
        self.observer.iter().for_each(|it| it.remove(key));
        let mut state = self.state.write();
        let borrower = state.pod(key).filter(|(_, pod)| pod.borrows());
        let lender = borrower.map(|(node, _)| node.clone());
        state.remove_pod(key);
        drop(state);
        // On a node with no new room, what a BE pod gives back must not be taken again.
        lender.inspect(|node| (self.changed)(node));
    }
}

impl<F: OnChange> Index<SlimPod> for PodIndex<F> {
    fn apply(&self, key: &str, pod: &SlimPod) -> Result<(), String> {
        if pod.spec.node_name.is_empty() {
            // A list may bring the successor of a bound pod.
            self.unbind(key);
            self.ledger.put_pod(key, pod);
            return Ok(());
        }
        let model = pod.to_model(key);
        self.state.write().put_pod(&pod.spec.node_name, model);
        self.ledger.put_pod(key, pod);
        self.observer.iter().try_for_each(|it| it.apply(key, pod))
    }

    fn remove(&self, key: &str) {
        self.unbind(key);
        self.ledger.remove_pod(key);
    }

    fn retain(&self, listed: &Listing) {
        let state = self.state.read();
        let gone = state.pod_keys().filter(|key| !listed.contains(key));
        let gone: Vec<_> = gone.cloned().collect();
        drop(state);
        gone.iter().for_each(|key| self.unbind(key));
        self.ledger.retain_pods(listed);
    }
}

struct NodeIndex<F> {
    state: SharedState,
    changed: F,
    dry_run: bool,
}

impl<F: OnChange> Index<SlimNode> for NodeIndex<F> {
    fn apply(&self, name: &str, node: &SlimNode) -> Result<(), String> {
        let (facts, mut state) = (node.facts(), self.state.write());
        let known = state.put_node(name, facts);
        // A dry run goes by what it would have published, not by someone else's offers.
        if !self.dry_run {
            known.observe(node.published());
        }
        drop(state);
        (self.changed)(name);
        Ok(())
    }

    fn remove(&self, name: &str) {
        self.state.write().remove_node(name);
    }

    fn retain(&self, listed: &Listing) {
        let names = self.state.read().node_names();
        (names.iter().filter(|name| !listed.contains(name))).for_each(|name| self.remove(name));
    }
}

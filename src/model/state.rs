//! Every node and every pod that is bound to one, indexed by node.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use compact_str::CompactString;
use parking_lot::RwLock;

use super::{
    calibration::{Overruns, Pool},
    history::History,
    node::{Node, NodeFacts},
    pod::{Container, Pod, PodKey},
    qos::Class,
    time::Moment,
    tuning::Tuning,
    usage::Usage,
    workloads::Workloads,
};

/// A new container pools the histories of this many siblings, sought among `SIBLINGS_SEARCHED`.
const SIBLINGS_POOLED: usize = 8;
const SIBLINGS_SEARCHED: usize = 64;

pub type NodeName = Arc<str>;
/// The one state of a cluster, which every part of colocation shares.
pub type SharedState = Arc<RwLock<ClusterState>>;

/// One container's history, as a checkpoint held it.
#[derive(Clone, Debug, PartialEq)]
pub struct Saved {
    pub container: CompactString,
    /// Upstream's checkpoints have none.
    pub pod_uid: Option<Box<str>>,
    pub history: History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotRecorded {
    UnknownNode,
    UnlabelledNode,
    /// No newer than the node's last report.
    Duplicate,
}

#[derive(Default)]
pub struct ClusterState {
    nodes: BTreeMap<NodeName, Box<Node>>,
    placement: HashMap<PodKey, NodeName>,
    workloads: Workloads,
    pub pool: Pool,
    /// Histories whose pod we haven't seen. Each goes when its checkpoint does.
    unclaimed: BTreeMap<PodKey, Vec<Saved>>,
    /// The time of the newest report of any node.
    newest_report: Moment,
}

impl ClusterState {
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(name).map(Box::as_ref)
    }

    pub fn node_mut(&mut self, name: &str) -> Option<&mut Node> {
        self.nodes.get_mut(name).map(Box::as_mut)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&NodeName, &Node)> {
        self.nodes.iter().map(|(name, node)| (name, &**node))
    }

    pub fn node_names(&self) -> Vec<NodeName> {
        self.nodes.keys().cloned().collect()
    }

    pub fn pod_keys(&self) -> impl ExactSizeIterator<Item = &PodKey> {
        self.placement.keys()
    }

    pub fn pod(&self, key: &str) -> Option<(&NodeName, &Pod)> {
        let node = self.placement.get(key)?;
        Some((node, self.node(node)?.pod(key)?))
    }

    pub fn pod_mut(&mut self, key: &str) -> Option<&mut Pod> {
        self.nodes.get_mut(self.placement.get(key)?)?.pod_mut(key)
    }

    pub fn put_node(&mut self, name: &str, facts: NodeFacts) -> &mut Node {
        let node = self.nodes.entry(name.into()).or_default();
        if node.facts.as_ref().is_some_and(|old| old.uid != facts.uid) {
            node.reset();
        }
        node.facts = Some(facts);
        node
    }

    pub fn remove_node(&mut self, name: &str) {
        if let Some(node) = self.node_mut(name) {
            node.reset();
        }
        self.drop_if_unused(name);
    }

    fn drop_if_unused(&mut self, name: &str) {
        if self
            .node(name)
            .is_some_and(|node| node.facts.is_none() && node.pods().is_empty())
        {
            self.nodes.remove(name);
        }
    }

    pub fn put_pod(&mut self, node_name: &str, mut pod: Pod) {
        if let Some(known) = self.pod_mut(&pod.key).filter(|known| known.uid == pod.uid) {
            // It stays filed under the key and the workload that it came with.
            let earlier = std::mem::replace(
                known,
                Pod {
                    key: known.key.clone(),
                    workload: known.workload.clone(),
                    ..pod
                },
            );
            known.keep_measurements(earlier);
            return;
        }
        self.remove_pod(&pod.key);
        let key = pod.key.clone();
        let node_name = self
            .nodes
            .get_key_value(node_name)
            .map_or_else(|| node_name.into(), |(shared, _)| shared.clone());
        self.workloads.join(&mut pod);
        self.placement.insert(key.clone(), node_name.clone());
        let node = self.nodes.entry(node_name).or_default();
        node.insert_pod(pod);
        let is_colocation = node.is_colocation();
        for saved in self.unclaimed.remove(&key).unwrap_or_default() {
            self.restore(&key, saved);
        }
        if is_colocation {
            self.inherit(&key);
        }
    }

    pub fn remove_pod(&mut self, key: &str) {
        let Some(node) = self.placement.remove(key) else {
            return;
        };
        if let Some(pod) = self.node_mut(&node).and_then(|node| node.remove_pod(key)) {
            self.workloads.leave(pod);
        }
        self.drop_if_unused(&node);
    }

    /// Takes in a checkpoint's history, now or when its pod is seen.
    pub fn restore(&mut self, pod_key: &str, saved: Saved) {
        let Some(pod) = self.pod_mut(pod_key) else {
            self.forget_unclaimed(pod_key, &saved.container);
            let waiting = self.unclaimed.entry(pod_key.into()).or_default();
            waiting.reserve_exact(1);
            return waiting.push(saved);
        };
        let same_pod = saved.pod_uid.is_none_or(|uid| uid == pod.uid);
        let Some(container) = pod.container_mut(&saved.container) else {
            return;
        };
        // An earlier pod of the same name is only a sibling.
        let history = match (same_pod, &container.history) {
            (true, _) => saved.history,
            (false, None) => History::inherited(&[&saved.history]),
            (false, Some(_)) => return,
        };
        container.saved_through = history.last_sample();
        container.history.get_or_insert_default().restore(history);
    }

    /// A checkpoint is gone: a running container is due to be saved again.
    pub fn forget_checkpoint(&mut self, pod_key: &str, container: &str) {
        if let Some(container) = self
            .pod_mut(pod_key)
            .and_then(|pod| pod.container_mut(container))
        {
            container.saved_through = None;
        }
        self.forget_unclaimed(pod_key, container);
    }

    fn forget_unclaimed(&mut self, pod_key: &str, container: &str) {
        if let Some(waiting) = self.unclaimed.get_mut(pod_key) {
            waiting.retain(|saved| saved.container != container);
            if waiting.is_empty() {
                self.unclaimed.remove(pod_key);
            }
        }
    }

    pub fn record(&mut self, node_name: &str, usage: &Usage<'_>) -> Result<(), NotRecorded> {
        let node = self
            .node(node_name)
            .filter(|node| node.facts.is_some())
            .ok_or(NotRecorded::UnknownNode)?;
        if !node.is_colocation() {
            return Err(NotRecorded::UnlabelledNode);
        }
        if node.last_report >= Some(usage.at) {
            return Err(NotRecorded::Duplicate);
        }
        let newcomers: Vec<_> = node
            .pods()
            .iter()
            .filter(|pod| blank_containers(pod).next().is_some())
            .map(|pod| pod.key.clone())
            .collect();
        for key in newcomers {
            self.inherit(&key);
        }
        self.node_mut(node_name)
            .ok_or(NotRecorded::UnknownNode)?
            .record(usage);
        self.newest_report = self.newest_report.max(usage.at);
        Ok(())
    }

    /// Lets a node and the pool learn from the report just recorded. Returns the checks of earlier
    /// offers that it completed.
    pub fn calibrate(&mut self, name: &str, tuning: &Tuning) -> Overruns {
        let reported = (self.nodes.get_mut(name)).and_then(|node| Some((node.last_report?, node)));
        reported.map_or_else(Overruns::default, |(at, node)| {
            let sums = node.sums(tuning);
            node.offer.calibrate(at, &sums, &mut self.pool, tuning)
        })
    }

    /// Gives each container without any history that of its siblings.
    fn inherit(&mut self, key: &str) {
        let Some((_, pod)) = self.pod(key) else {
            return;
        };
        let Some(workload) = pod
            .workload
            .as_ref()
            .and_then(|workload| self.workloads.get(workload))
        else {
            return;
        };
        let inheritance = |container: &Container| {
            let siblings = workload.pods.iter().take(SIBLINGS_SEARCHED);
            let living =
                siblings.filter_map(|sibling| self.pod(sibling)?.1.container(&container.name));
            let relatives = (workload.departed(&container.name).into_iter().chain(living))
                .filter(|relative| relative.last_sample().is_some())
                .take(SIBLINGS_POOLED);
            let history = container.inheritance(relatives, self.newest_report)?;
            Some((container.name.clone(), history))
        };
        for (name, history) in blank_containers(pod)
            .filter_map(inheritance)
            .collect::<Vec<_>>()
        {
            if let Some(container) = self.pod_mut(key).and_then(|pod| pod.container_mut(&name)) {
                container.history = Some(Box::new(history));
            }
        }
    }

    /// Drops the histories that reports have left behind. No clock can expire one.
    pub fn forget_expired(&mut self) {
        let now = self.newest_report;
        self.nodes
            .values_mut()
            .for_each(|node| node.forget_expired(now));
        self.workloads.forget_expired(now);
    }
}

fn blank_containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.containers
        .iter()
        .filter(|container| pod.class == Class::Sampled && container.history.is_none())
}

//! Evicts BE pods, at an agent's request or to drain a node. No other pod is ever evicted.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, FuturesUnordered},
};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Api, api::Patch};
use prometheus::IntCounterVec;
use serde_json::json;

use super::{offers::Publisher, policies::Policies, sharing::Ledger};
use crate::{
    api::{
        keys::STOP_ANNOTATION,
        pod::SlimPod,
        report::{EvictionCause, EvictionRequest},
        text::is_name,
    },
    model::{
        node::Node,
        qos::Class,
        state::{NodeName, SharedState},
        tuning::Stop,
    },
    runtime::{
        cluster::Cluster,
        requests::{evict_pod, explain, patch_params},
        tasks::every,
    },
};

/// How soon a drain begins.
const DRAIN_CHECK_PERIOD: Duration = Duration::from_millis(500);
const CONCURRENT_EVICTIONS_PER_NODE: usize = 4;

pub struct Evictor {
    cluster: Cluster,
    state: SharedState,
    publisher: Arc<Publisher>,
    policies: Policies,
    ledger: Arc<Ledger>,
    attempts: IntCounterVec,
}

#[derive(Debug, thiserror::Error)]
pub enum NotEvicted {
    #[error("that is not a BE pod of that UID on that node")]
    NotEligible,
    #[error("the operator is in a dry run")]
    DryRun,
    #[error("{0}")]
    Blocked(String),
    #[error("{0}")]
    Failed(String),
}

impl Evictor {
    pub fn new(
        cluster: &Cluster,
        state: &SharedState,
        publisher: &Arc<Publisher>,
        policies: &Policies,
        ledger: &Arc<Ledger>,
    ) -> prometheus::Result<Self> {
        Ok(Self {
            cluster: cluster.clone(),
            state: state.clone(),
            publisher: publisher.clone(),
            policies: policies.clone(),
            ledger: ledger.clone(),
            attempts: cluster.metrics.counters(
                "headroom_evictions_total",
                "Attempts to evict a BE pod.",
                &["cause", "result"],
            )?,
        })
    }

    /// Drains nodes while this replica leads. A refused eviction is tried again every `period`.
    pub fn start_draining(self: &Arc<Self>, period: Duration) {
        if !self.cluster.options.dry_run {
            let evictor = self.clone();
            (self.cluster)
                .spawn_while_leading("drain", move || evictor.clone().drain_nodes(period));
        }
    }

    pub async fn evict(&self, request: &EvictionRequest) -> Result<(), NotEvicted> {
        let (verb, outcome) = match request.cause {
            EvictionCause::MemoryCeiling => ("Killed on", self.mark_disrupted(request).await),
            _ => ("Evicted from", self.try_to_evict(request).await),
        };
        let result = match &outcome {
            Ok(()) => "evicted",
            Err(NotEvicted::NotEligible | NotEvicted::DryRun) => "refused",
            Err(NotEvicted::Blocked(_)) => "blocked",
            Err(NotEvicted::Failed(_)) => "failed",
        };
        self.attempts
            .with_label_values(&[request.cause.as_str(), result])
            .inc();
        let pod = ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Pod".into()),
            namespace: Some(request.namespace.clone()),
            name: Some(request.pod.clone()),
            uid: Some(request.uid.clone()),
            ..ObjectReference::default()
        };
        let why = format!("{}: {}", request.node, request.message);
        match &outcome {
            Ok(()) => {
                self.ledger.count_eviction(&request.namespace);
                self.cluster
                    .events
                    .warning(pod, request.cause.as_str(), format!("{verb} {why}"))
            }
            Err(NotEvicted::Blocked(cause) | NotEvicted::Failed(cause)) => self
                .cluster
                .events
                .warning(pod, "EvictionBlocked", format!("{cause} Wanted from {why}")),
            Err(NotEvicted::NotEligible | NotEvicted::DryRun) => {}
        }
        outcome
    }

    async fn try_to_evict(&self, request: &EvictionRequest) -> Result<(), NotEvicted> {
        let key = format!("{}/{}", request.namespace, request.pod);
        let pressure = (request.cause != EvictionCause::Drain).then(|| self.cluster.clock.now());
        let begin = |node: &mut Node| node.begin_eviction(&key, &request.uid, pressure);
        if !self
            .state
            .write()
            .node_mut(&request.node)
            .is_some_and(begin)
        {
            return Err(NotEvicted::NotEligible);
        }
        self.publisher.shrink_at_once(&request.node);
        if self.cluster.options.dry_run {
            return Err(NotEvicted::DryRun);
        }
        evict_pod(
            &self.cluster.urgent_client,
            &request.namespace,
            &request.pod,
            &request.uid,
        )
        .await
        .map_err(|error| match error {
            kube::Error::Api(status) if status.code == 429 => NotEvicted::Blocked(status.message),
            other => NotEvicted::Failed(explain(&other)),
        })
    }

    /// Tells a pod's owner that the agent's limit killed it, so that a Job need not count it. The
    /// pod is read afresh: once it has failed, it is no longer in the state.
    async fn mark_disrupted(&self, request: &EvictionRequest) -> Result<(), NotEvicted> {
        let pods =
            Api::<SlimPod>::namespaced(self.cluster.urgent_client.clone(), &request.namespace);
        let failed = |error| NotEvicted::Failed(explain(&error));
        if !is_name(&request.namespace) || !is_name(&request.pod) {
            return Err(NotEvicted::NotEligible);
        }
        let is_it = |pod: &SlimPod| {
            (pod.class(), &pod.spec.node_name) == (Class::BestEffort, &request.node)
                && pod.metadata.uid.as_ref() == Some(&request.uid)
        };
        let pod = pods.get_opt(&request.pod).await.map_err(failed)?;
        pod.filter(is_it).ok_or(NotEvicted::NotEligible)?;
        if self.cluster.options.dry_run {
            return Err(NotEvicted::DryRun);
        }
        let condition = json!({
            "type": "DisruptionTarget",
            "status": "True",
            "reason": request.cause.as_str(),
            "message": request.message,
            "lastTransitionTime": self.cluster.clock.now(),
        });
        let patch =
            json!({"metadata": {"uid": request.uid}, "status": {"conditions": [condition]}});
        let patched = pods
            .patch_status(&request.pod, &patch_params(), &Patch::Strategic(patch))
            .await;
        patched.map(drop).map_err(failed)
    }

    /// Drains each node on its own, so that evictions that hang on one hold up no other.
    async fn drain_nodes(self: Arc<Self>, period: Duration) {
        let (mut names, mut drains) = (HashSet::new(), FuturesUnordered::new());
        let mut checks = every(DRAIN_CHECK_PERIOD);
        loop {
            tokio::select! {
                Some(name) = drains.next() => drop(names.remove(&name)),
                _ = checks.tick() => {
                    let state = self.state.read();
                    for (name, _) in state.nodes().filter(|(_, node)| is_draining(node, self.policies.stop_of(node))) {
                        if names.insert(name.clone()) {
                            drains.push(self.drain(name.clone(), period));
                        }
                    }
                }
            }
        }
    }

    /// Asks once for each BE pod, and again while it is refused. Returns when the drain is over.
    async fn drain(&self, name: NodeName, period: Duration) -> NodeName {
        let draining = || {
            let state = self.state.read();
            let node = state
                .node(&name)
                .filter(|node| is_draining(node, self.policies.stop_of(node)));
            node.filter(|_| self.publisher.is_acting())
                .map(|node| to_drain(&name, node))
        };
        let mut evicted = HashSet::new();
        while let Some(mut requests) = draining() {
            evicted.retain(|uid| requests.iter().any(|request| request.uid == *uid));
            requests.retain(|request| !evicted.contains(&request.uid));
            let evict = async |request: EvictionRequest| {
                draining()?;
                self.evict(&request).await.ok().map(|()| request.uid)
            };
            let outcomes = stream::iter(requests)
                .map(evict)
                .buffer_unordered(CONCURRENT_EVICTIONS_PER_NODE);
            evicted.extend(outcomes.collect::<Vec<_>>().await.into_iter().flatten());
            tokio::time::sleep(period).await;
        }
        name
    }
}

/// Whether the node is to be drained, and offers 0. Any earlier, replacements would land right back.
fn is_draining(node: &Node, stop: Option<Stop>) -> bool {
    let offer = node.offer().published().amounts().unwrap_or_default();
    stop == Some(Stop::Drain) && offer == Default::default()
}

fn to_drain(name: &str, node: &Node) -> Vec<EvictionRequest> {
    let best_effort = node
        .pods()
        .iter()
        .filter(|pod| pod.class == Class::BestEffort);
    best_effort
        .filter_map(|pod| {
            let (namespace, pod_name) = pod.key.split_once('/')?;
            Some(EvictionRequest {
                node: name.into(),
                namespace: namespace.into(),
                pod: pod_name.into(),
                uid: pod.uid.to_string(),
                cause: EvictionCause::Drain,
                message: match node.stop(None) {
                    Some(Stop::Drain) => format!("the node is annotated {STOP_ANNOTATION}=drain"),
                    _ => "a ColocationPolicy that selects the node has stop: drain".into(),
                },
            })
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{
        node::NodeFacts,
        offer::Published,
        pod::Pod,
        state::ClusterState,
        testing::{START, pod, resources},
    };

    #[test]
    fn only_be_pods_are_evicted_and_a_drain_waits_for_an_offer_of_nothing() {
        let mut state = ClusterState::default();
        state.put_pod("n", pod("a/web", 1, 1));
        state.put_pod(
            "n",
            Pod {
                class: Class::BestEffort,
                ..pod("a/batch", 0, 0)
            },
        );
        let node = state.put_node(
            "n",
            NodeFacts {
                stop: Some(Stop::Drain),
                ..NodeFacts::default()
            },
        );
        for (offer, begins) in [(1, false), (0, true)] {
            node.observe(Published::exactly(Some(resources(offer, 0))));
            assert_eq!(is_draining(node, node.stop(None)), begins);
        }
        assert!(to_drain("n", node).iter().map(|it| &it.pod).eq(["batch"]));
        for (key, uid, begins) in [
            ("a/web", "uid of a/web", false),
            ("a/batch", "another", false),
            ("a/batch", "uid of a/batch", true),
        ] {
            assert_eq!(node.begin_eviction(key, uid, Some(START)), begins);
        }
    }
}

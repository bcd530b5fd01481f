//! Evicts BE pods, at an agent's request or to drain a node. No other pod is ever evicted.

use std::{collections::HashSet, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::ObjectReference;
use prometheus::IntCounterVec;

use super::offers::Publisher;
use crate::{
    api::{
        keys::STOP_ANNOTATION,
        report::{EvictionCause, EvictionRequest},
    },
    model::{
        node::{Node, Stop},
        qos::Class,
        state::SharedState,
    },
    runtime::{
        cluster::Cluster,
        now,
        requests::{evict_pod, explain},
        tasks::every,
    },
};

pub struct Evictor {
    cluster: Cluster,
    state: SharedState,
    publisher: Arc<Publisher>,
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
    ) -> prometheus::Result<Self> {
        Ok(Self {
            cluster: cluster.clone(),
            state: state.clone(),
            publisher: publisher.clone(),
            attempts: cluster.metrics.counters(
                "headroom_evictions_total",
                "Attempts to evict a BE pod.",
                &["cause", "result"],
            )?,
        })
    }

    /// Evicts the BE pods of draining nodes every `period`, while this replica leads.
    pub fn start_draining(self: &Arc<Self>, period: Duration) {
        if !self.cluster.options.dry_run {
            let evictor = self.clone();
            (self.cluster)
                .spawn_while_leading("drain", move || evictor.clone().drain_periodically(period));
        }
    }

    pub async fn evict(&self, request: &EvictionRequest) -> Result<(), NotEvicted> {
        let outcome = self.try_to_evict(request).await;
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
        let why = format!("from {}: {}", request.node, request.message);
        match &outcome {
            Ok(()) => {
                self.cluster
                    .events
                    .warning(pod, request.cause.as_str(), format!("Evicted {why}"))
            }
            Err(NotEvicted::Blocked(cause)) => {
                self.cluster
                    .events
                    .warning(pod, "EvictionBlocked", format!("{cause} Wanted {why}"))
            }
            Err(NotEvicted::Failed(error)) => {
                tracing::warn!(pod = request.pod, error, "an eviction failed")
            }
            Err(NotEvicted::NotEligible | NotEvicted::DryRun) => {}
        }
        outcome
    }

    async fn try_to_evict(&self, request: &EvictionRequest) -> Result<(), NotEvicted> {
        let key = format!("{}/{}", request.namespace, request.pod);
        let pressure = (request.cause != EvictionCause::Drain).then(now);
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
            &self.cluster.client,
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

    /// Asks once for each pod, and again while a disruption budget refuses.
    async fn drain_periodically(self: Arc<Self>, period: Duration) {
        let mut periods = every(period);
        let mut evicted = HashSet::new();
        loop {
            periods.tick().await;
            if !self.publisher.is_acting() {
                continue;
            }
            let names = self.state.read().node_names();
            let requests: Vec<_> = names
                .iter()
                .flat_map(|name| {
                    self.state
                        .read()
                        .node(name)
                        .map(|node| to_drain(name, node))
                        .unwrap_or_default()
                })
                .collect();
            let mut still_here = HashSet::new();
            for request in requests {
                if evicted.contains(&request.uid) || self.evict(&request).await.is_ok() {
                    still_here.insert(request.uid);
                }
            }
            evicted = still_here;
        }
    }
}

/// The evictions that drain a node: none until its offer is 0, or the replacements would land right back.
fn to_drain(name: &str, node: &Node) -> Vec<EvictionRequest> {
    let is_draining = node
        .facts
        .as_ref()
        .is_some_and(|facts| facts.stop == Some(Stop::Drain));
    if !is_draining || node.offer().published().amounts().unwrap_or_default() != Default::default()
    {
        return Vec::new();
    }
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
                message: format!("the node is annotated {STOP_ANNOTATION}=drain"),
            })
        })
        .collect()
}

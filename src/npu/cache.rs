//! What we know of the cluster. It is watched only while we lead and a policy exists.

use std::{collections::BTreeMap, sync::Arc};

use futures::{FutureExt, future::join_all};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams},
    runtime::watcher::Config,
};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{
    fault_report::{FaultReport, REPORT_LABEL, Source},
    node::NodeFacts,
    object::{Key, SERVICE_MONITOR, owned_kinds},
    pod::PodFacts,
};
use crate::{
    api::npu::{keys, node::NpuNode, pod::ComponentPod},
    runtime::{
        cache::{Cache, follow},
        tasks::every,
        watch::Watch,
    },
};

const CRD_CHECK_PERIOD: std::time::Duration = std::time::Duration::from_secs(30);

pub struct Caches {
    pub nodes: Cache<NodeFacts>,
    pub pods: Cache<PodFacts>,
    reports: [(Source, Cache<FaultReport>); 2],
    owned: Vec<(ApiResource, Cache<Value>)>,
    /// Told when a fact has changed, which a heartbeat is not.
    pub changed: Arc<Notify>,
    listed: CancellationToken,
}

impl Caches {
    pub fn new() -> Self {
        let changed = Arc::new(Notify::new());
        Self {
            nodes: Cache::notifying(&changed),
            pods: Cache::notifying(&changed),
            reports: [Source::DevicePlugin, Source::NodeD]
                .map(|it| (it, Cache::notifying(&changed))),
            owned: owned_kinds()
                .map(|kind| (kind, Cache::notifying(&changed)))
                .collect(),
            changed,
            listed: CancellationToken::new(),
        }
    }

    /// Watches nodes, pods, fault reports and owned objects until it is dropped.
    pub async fn fill(&self, client: &Client) {
        let ours = || Config::default().labels(keys::COMPONENT);
        let nodes = Watch::<NpuNode>::new(client, Api::all, Config::default());
        let pods = Watch::<ComponentPod>::new(client, Api::all, ours());
        let mut required = vec![nodes.status.clone(), pods.status.clone()];
        let mut watches = vec![
            follow(
                nodes,
                self.nodes.index(|node: &NpuNode| Ok(Some(node.into()))),
            )
            .boxed(),
            follow(
                pods,
                self.pods.index(|pod: &ComponentPod| Ok(Some(pod.into()))),
            )
            .boxed(),
        ];
        for (source, cache) in &self.reports {
            let api = |client| Api::namespaced(client, source.namespace());
            let watch =
                Watch::<ConfigMap>::new(client, api, Config::default().labels(REPORT_LABEL));
            required.push(watch.status.clone());
            watches.push(
                follow(
                    watch,
                    cache.index(|map| Ok(FaultReport::read(*source, map))),
                )
                .boxed(),
            );
        }
        for (kind, cache) in &self.owned {
            let watch = Watch::new(client, |client| Api::all_with(client, kind), ours());
            let is_optional = kind.kind == SERVICE_MONITOR;
            required.extend((!is_optional).then(|| watch.status.clone()));
            let following = async move {
                if is_optional {
                    served(&Api::all_with(client.clone(), kind)).await;
                }
                follow(watch, cache.index(|object| Ok(Some(plain(object, kind))))).await;
            };
            watches.push(following.boxed());
        }
        let listing = async {
            join_all(required.iter().map(|status| status.listed())).await;
            self.listed.cancel();
        };
        tokio::join!(join_all(watches), listing);
    }

    /// Resolves once every cache has its first list.
    pub async fn listed(&self) {
        self.listed.cancelled().await;
    }

    pub fn reports(&self) -> Vec<Arc<FaultReport>> {
        (self.reports.iter().flat_map(|(_, cache)| cache.rows()))
            .map(|row| row.value)
            .collect()
    }

    /// Every object of an owned kind that has our label.
    pub fn labelled(&self) -> BTreeMap<Key, Arc<Value>> {
        (self.owned.iter().flat_map(|(_, cache)| cache.rows()))
            .map(|row| (Key::of(&row.value), row.value))
            .collect()
    }
}

/// Resolves once the CRD of an optional kind is there.
async fn served(api: &Api<DynamicObject>) {
    let mut checks = every(CRD_CHECK_PERIOD);
    loop {
        checks.tick().await;
        if api.list(&ListParams::default().limit(1)).await.is_ok() {
            return;
        }
    }
}

fn plain(object: &DynamicObject, kind: &ApiResource) -> Value {
    let mut object = json!(object);
    // The items of a list don't say what they are.
    (object["apiVersion"], object["kind"]) = (json!(kind.api_version), json!(kind.kind));
    object["metadata"]["managedFields"].take();
    object
}

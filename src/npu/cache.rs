//! What we know of the cluster. It is watched only while we lead and a policy exists.

use std::{collections::BTreeMap, fmt::Debug, future::ready, sync::Arc};

use futures::{FutureExt, StreamExt, future::join_all};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    runtime::watcher::Config,
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{
    node::NodeFacts,
    object::{Key, SERVICE_MONITOR, owned_kinds},
    pod::PodFacts,
};
use crate::{
    api::npu::{keys, node::NpuNode, pod::ComponentPod},
    runtime::{
        changes::{Change, changes},
        feed::key_of,
        tasks::every,
    },
};

const CRD_CHECK_PERIOD: std::time::Duration = std::time::Duration::from_secs(30);

pub struct Cache {
    pub nodes: Table<NodeFacts>,
    pub pods: Table<PodFacts>,
    owned: Vec<(ApiResource, Table<Value>)>,
    /// Told when a fact has changed, which a heartbeat is not.
    pub changed: Arc<Notify>,
}

impl Cache {
    pub fn new() -> Self {
        let changed = Arc::new(Notify::new());
        Self {
            nodes: Table::new(&changed),
            pods: Table::new(&changed),
            owned: owned_kinds()
                .map(|kind| (kind, Table::new(&changed)))
                .collect(),
            changed,
        }
    }

    /// Never returns.
    pub async fn fill(&self, client: &Client) {
        let ours = || Config::default().labels(keys::COMPONENT);
        let owned = self.owned.iter().map(|(kind, table)| {
            let api = Api::<DynamicObject>::all_with(client.clone(), kind);
            async move {
                if kind.kind == SERVICE_MONITOR {
                    table.listed.cancel();
                    served(&api).await;
                }
                table
                    .follow(api, ours(), |object| plain(object, kind))
                    .await;
            }
            .boxed()
        });
        let nodes = Api::<NpuNode>::all(client.clone());
        let pods = Api::<ComponentPod>::all(client.clone());
        tokio::join!(
            self.nodes
                .follow(nodes, Config::default(), |node| NodeFacts::from(node)),
            self.pods.follow(pods, ours(), |pod| PodFacts::from(pod)),
            join_all(owned),
        );
    }

    pub async fn listed(&self) {
        self.nodes.listed.cancelled().await;
        self.pods.listed.cancelled().await;
        for (_, table) in &self.owned {
            table.listed.cancelled().await;
        }
    }

    /// Every object of an owned kind that has our label.
    pub fn labelled(&self) -> BTreeMap<Key, Arc<Value>> {
        (self.owned.iter().flat_map(|(_, table)| table.rows()))
            .map(|row| (Key::of(&row.facts), row.facts))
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

pub struct Table<T> {
    rows: Mutex<BTreeMap<String, Row<T>>>,
    listed: CancellationToken,
    changed: Arc<Notify>,
}

#[derive(Debug)]
pub struct Row<T> {
    pub resource_version: String,
    pub facts: Arc<T>,
}

impl<T: PartialEq> Table<T> {
    fn new(changed: &Arc<Notify>) -> Self {
        Self {
            rows: Mutex::default(),
            listed: CancellationToken::new(),
            changed: changed.clone(),
        }
    }

    /// In the order of their names.
    pub fn rows(&self) -> Vec<Row<T>> {
        let copy = |row: &Row<T>| Row {
            resource_version: row.resource_version.clone(),
            facts: row.facts.clone(),
        };
        self.rows.lock().values().map(copy).collect()
    }

    /// Takes in what the API server has just answered, ahead of the watch.
    /// `supersedes` is the version that the request was based on.
    pub fn learn(&self, object: &impl Resource, facts: T, supersedes: &str) {
        self.store(object, facts, |known| {
            known.is_some_and(|row| row.resource_version == supersedes || !is_older(object, row))
        });
    }

    pub fn ask_for_another_pass(&self) {
        self.changed.notify_one();
    }

    fn store(&self, object: &impl Resource, facts: T, replaces: impl Fn(Option<&Row<T>>) -> bool) {
        let (key, mut rows) = (key_of(object), self.rows.lock());
        let known = rows.get(&key);
        if replaces(known) {
            if known.is_none_or(|row| *row.facts != facts) {
                self.changed.notify_one();
            }
            let resource_version = object.resource_version().unwrap_or_default();
            rows.insert(
                key,
                Row {
                    resource_version,
                    facts: Arc::new(facts),
                },
            );
        }
    }

    async fn follow<K>(&self, api: Api<K>, config: Config, facts: impl Fn(&K) -> T)
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let receive = |change| {
            match change {
                Change::ListBegan => {}
                Change::Listed(ref object) | Change::Applied(ref object) => {
                    self.store(object, facts(object), |known| {
                        known.is_none_or(|row| !is_older(object, row))
                    });
                }
                Change::Deleted(object) => {
                    self.rows.lock().remove(&key_of(&object));
                    self.changed.notify_one();
                }
                Change::ListEnded(listed) => {
                    self.rows.lock().retain(|key, _| listed.contains(key));
                    self.listed.cancel();
                    self.changed.notify_one();
                }
            }
            ready(())
        };
        changes(api, config, key_of).for_each(receive).await;
    }
}

/// A late event must not undo what we have learnt: an upgrade that it hid would not be counted.
fn is_older<T>(object: &impl Resource, known: &Row<T>) -> bool {
    let seen = object
        .meta()
        .resource_version
        .as_deref()
        .unwrap_or_default();
    matches!((seen.parse::<u64>(), known.resource_version.parse()), (Ok(seen), Ok(known)) if seen < known)
}

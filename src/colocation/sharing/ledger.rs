//! Every BE pod, quota and weight, as each replica sees them.

use std::{
    collections::{BTreeMap, HashMap},
    mem::discriminant,
    sync::Arc,
};

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, core::PartialObjectMeta, runtime::watcher::Config};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::{
    claim::{Claim, Rank},
    quotas::{BeQuota, Quotas, weight},
};
use crate::{
    api::pod::SlimPod,
    model::pod::PodKey,
    runtime::{
        cache::Cache,
        cluster::Cluster,
        controller::start_controller,
        watch::{Listing, Watch, WatchStatus},
    },
};

#[derive(Clone, Copy, Default)]
pub struct Rules {
    /// Whether admission gates BE pods. If not, any gate of ours is lifted at once.
    pub gates: bool,
    pub fair_share: bool,
}

pub struct Ledger {
    pub rules: Rules,
    claims: RwLock<Claims>,
    pub(super) quotas: Quotas,
    weights: Cache<f64>,
    /// Those of quotas and weights.
    watches: Vec<WatchStatus>,
    pub(super) changed: Arc<Notify>,
    /// By namespace, since the accounts last took them.
    pub(super) evictions: Mutex<HashMap<String, u64>>,
}

#[derive(Default)]
struct Claims {
    in_order: BTreeMap<Rank, Arc<Claim>>,
    ranks: HashMap<PodKey, Rank>,
}

impl Claims {
    fn remove(&mut self, key: &str) -> Option<(Rank, Arc<Claim>)> {
        self.in_order.remove_entry(&self.ranks.remove(key)?)
    }
}

impl Ledger {
    /// A ledger without quotas or weights until [`Self::watch`]. The Pod controller fills in pods.
    pub fn new(rules: Rules) -> Self {
        let changed = Arc::<Notify>::default();
        Self {
            rules,
            claims: RwLock::default(),
            quotas: Quotas {
                all: Arc::default(),
                changed: changed.clone(),
            },
            weights: Cache::default(),
            watches: Vec::new(),
            changed,
            evictions: Mutex::default(),
        }
    }

    pub fn watch(mut self, cluster: &Cluster) -> Arc<Self> {
        if self.rules.gates {
            let watch = Watch::new(&cluster.client, Api::all, Config::default());
            (self.watches).push(start_controller(cluster, watch, self.quotas.clone()));
        }
        if self.rules.gates && self.rules.fair_share {
            let index =
                (self.weights).index(|it: &PartialObjectMeta<Namespace>| weight(&it.metadata));
            let watch = Watch::new(&cluster.client, Api::all, Config::default());
            (self.watches).push(start_controller(
                cluster,
                watch,
                index.reporting("InvalidWeight"),
            ));
        }
        Arc::new(self)
    }

    pub async fn listed(&self) {
        for watch in &self.watches {
            watch.listed().await;
        }
    }

    pub(super) fn is_current(&self) -> bool {
        self.watches.iter().all(WatchStatus::is_current)
    }

    pub fn put_pod(&self, key: &str, pod: &SlimPod) {
        let Some((mut rank, mut claim)) = Claim::of(key, pod) else {
            return self.remove_pod(key);
        };
        let mut claims = self.claims.write();
        if let Some((known, old)) = claims.remove(key).filter(|(_, old)| old.uid == claim.uid) {
            rank.2 = known.2;
            if discriminant(&old.stage) == discriminant(&claim.stage) {
                claim.since = old.since;
            }
        }
        claims.ranks.insert(claim.key.clone(), rank.clone());
        claims.in_order.insert(rank, Arc::new(claim));
        self.changed.notify_one();
    }

    pub fn remove_pod(&self, key: &str) {
        if self.claims.write().remove(key).is_some() {
            self.changed.notify_one();
        }
    }

    pub fn retain_pods(&self, listed: &Listing) {
        let mut claims = self.claims.write();
        claims.ranks.retain(|key, _| listed.contains(key));
        claims
            .in_order
            .retain(|_, claim| listed.contains(&claim.key));
    }

    pub fn count_eviction(&self, namespace: &str) {
        *self.evictions.lock().entry(namespace.into()).or_default() += 1;
    }

    /// The quotas on be-* in a namespace.
    pub fn quotas_in(&self, namespace: &str) -> Vec<Arc<BeQuota>> {
        let all = self.quotas.all.read();
        let quotas = all.range(format!("{namespace}/")..format!("{namespace}0"));
        quotas
            .map(|(_, quota)| quota.clone())
            .filter(|it| !it.keys.is_empty())
            .collect()
    }

    /// By priority, then age.
    pub(super) fn claims(&self) -> Vec<Arc<Claim>> {
        self.claims.read().in_order.values().cloned().collect()
    }

    pub(super) fn weight(&self, namespace: &str) -> f64 {
        self.weights.get(namespace).map_or(1.0, |weight| *weight)
    }
}

//! Which ColocationPolicy applies to a node.

use std::{cmp::Reverse, sync::Arc};

use kube::{
    Api,
    core::{Selector, SelectorExt},
    runtime::watcher::Config,
};
use parking_lot::RwLock;

use crate::{
    api::{
        colocation_policy::{ColocationPolicy, ColocationPolicySpec},
        node::labels_of,
    },
    model::{node::Node, tuning::Tuning},
    runtime::{
        cache::Index,
        cluster::Cluster,
        controller::start_controller,
        watch::{Listing, Watch, WatchStatus},
    },
};

pub struct Policy {
    pub name: String,
    pub spec: ColocationPolicySpec,
    selector: Selector,
}

#[derive(Clone)]
pub struct Policies {
    /// The flags, which a policy overrides.
    defaults: Tuning,
    /// In order of precedence.
    all: Arc<RwLock<Vec<Arc<Policy>>>>,
}

impl Policies {
    pub fn new(defaults: Tuning) -> Self {
        let all = Arc::default();
        Self { defaults, all }
    }

    pub fn watch(&self, cluster: &Cluster) -> WatchStatus {
        let watch = Watch::new(&cluster.client, Api::all, Config::default());
        start_controller(cluster, watch, self.clone())
    }

    /// The policy that selects `node`, if any, and the tuning that results.
    pub fn of(&self, node: &Node) -> (Option<Arc<Policy>>, Tuning) {
        let all = self.all.read();
        let policy = (node.facts.as_ref().filter(|_| !all.is_empty()))
            .map(labels_of)
            .and_then(|labels| all.iter().find(|policy| policy.selector.matches(&labels)));
        let tuning = policy.map_or(self.defaults, |it| it.spec.applied_to(self.defaults));
        (policy.cloned(), tuning)
    }
}

impl Index<ColocationPolicy> for Policies {
    fn invalid_reason(&self) -> &'static str {
        "InvalidPolicy"
    }

    fn apply(&self, name: &str, object: &ColocationPolicy) -> Result<(), String> {
        let (name, spec) = (name.to_owned(), object.spec.clone());
        let selector = Selector::try_from(spec.node_selector.clone().unwrap_or_default())
            .map_err(|cause| format!("This version of the policy is ignored: {cause}"))?;
        let mut all = self.all.write();
        all.retain(|known| known.name != name);
        all.push(Arc::new(Policy {
            name,
            spec,
            selector,
        }));
        all.sort_by_cached_key(|policy| (Reverse(policy.spec.priority), policy.name.clone()));
        Ok(())
    }

    fn remove(&self, name: &str) {
        self.all.write().retain(|policy| policy.name != name);
    }

    fn retain(&self, listed: &Listing) {
        (self.all.write()).retain(|policy| listed.contains(&policy.name));
    }
}

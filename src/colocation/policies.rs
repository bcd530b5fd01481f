//! Which ColocationPolicy applies to a node.

use std::{cmp::Reverse, sync::Arc};

use kube::{
    Api, Resource, ResourceExt,
    core::{DeserializeGuard, Selector, SelectorExt},
    runtime::watcher::Config,
};
use parking_lot::RwLock;

use super::Colocation;
use crate::{
    api::{
        colocation_policy::{ColocationPolicy, ColocationPolicySpec},
        node::labels_of,
    },
    model::{node::Node, tuning::Tuning},
    runtime::{
        cache::Index,
        controller::start_controller,
        watch::Listing,
        watch::{Watch, WatchStatus},
    },
};

pub struct Policy {
    pub name: String,
    pub spec: ColocationPolicySpec,
    selector: Selector,
}

/// In order of precedence.
#[derive(Default)]
pub struct Policies(RwLock<Vec<Arc<Policy>>>);

impl Policies {
    pub fn of(&self, node: &Node) -> Option<Arc<Policy>> {
        let policies = self.0.read();
        let labels = labels_of(node.facts.as_ref().filter(|_| !policies.is_empty())?);
        policies
            .iter()
            .find(|policy| policy.selector.matches(&labels))
            .cloned()
    }
}

impl Colocation {
    pub fn tuning_under(&self, policy: Option<&Policy>) -> Tuning {
        policy.map_or(self.settings.tuning, |policy| {
            policy.spec.applied_to(self.settings.tuning)
        })
    }
}

pub fn start(colocation: &Arc<Colocation>) -> WatchStatus {
    let cluster = &colocation.cluster;
    start_controller(
        cluster,
        Watch::new(&cluster.client, Api::all, Config::default()),
        Feed(colocation.clone()),
    )
}

struct Feed(Arc<Colocation>);

impl Index<DeserializeGuard<ColocationPolicy>> for Feed {
    fn apply(&self, _: &str, object: &DeserializeGuard<ColocationPolicy>) -> Result<(), String> {
        match read(object) {
            Ok(policy) => {
                let mut policies = self.0.policies.0.write();
                policies.retain(|known| known.name != policy.name);
                policies.push(Arc::new(policy));
                policies.sort_by_cached_key(|policy| {
                    (Reverse(policy.spec.priority), policy.name.clone())
                });
            }
            Err(cause) => {
                let note = format!("This version of the policy is ignored: {cause}");
                self.0
                    .cluster
                    .events
                    .warning(object.object_ref(&()), "InvalidPolicy", note);
            }
        }
        Ok(())
    }

    fn remove(&self, name: &str) {
        self.0
            .policies
            .0
            .write()
            .retain(|policy| policy.name != name);
    }

    fn retain(&self, listed: &Listing) {
        self.0
            .policies
            .0
            .write()
            .retain(|policy| listed.contains(policy.name.as_str()));
    }
}

fn read(object: &DeserializeGuard<ColocationPolicy>) -> Result<Policy, String> {
    let spec = object.0.as_ref().map_err(ToString::to_string)?.spec.clone();
    let selector = Selector::try_from(spec.node_selector.clone().unwrap_or_default())
        .map_err(|error| error.to_string())?;
    Ok(Policy {
        name: object.name_any(),
        spec,
        selector,
    })
}

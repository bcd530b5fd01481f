//! Which ColocationPolicy applies to a node.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::{
    Api,
    core::{Selector, SelectorExt},
    runtime::watcher::Config,
};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    api::{
        colocation_policy::{ColocationPolicySpec, RawPolicy},
        node::labels_of,
    },
    model::{
        node::Node,
        tuning::{Stop, Tuning},
    },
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

/// What can be told of the newest version of a policy, if that is invalid.
struct Invalid {
    /// The sound parts of its selector, which so match every node that it can have meant.
    selector: Selector,
    priority: i64,
    spec: Option<ColocationPolicySpec>,
}

#[derive(Clone)]
pub struct Policies {
    /// The flags, which a policy overrides.
    defaults: Tuning,
    /// The last valid version of each, in order of precedence.
    all: Arc<RwLock<Vec<Arc<Policy>>>>,
    invalid: Arc<RwLock<BTreeMap<String, Invalid>>>,
    /// Told when a stop is set, which must not wait for the next pass.
    pub stopped: Arc<Notify>,
}

impl Policies {
    pub fn new(defaults: Tuning) -> Self {
        Self {
            defaults,
            all: Arc::default(),
            invalid: Arc::default(),
            stopped: Arc::default(),
        }
    }

    pub fn watch(&self, cluster: &Cluster) -> WatchStatus {
        let watch = Watch::new(&cluster.client, Api::all, Config::default());
        start_controller(cluster, watch, self.clone())
    }

    /// The policy that selects `node`, if any, and the tuning that results.
    pub fn of(&self, node: &Node) -> (Option<Arc<Policy>>, Tuning) {
        let all = self.all.read();
        let labels = (node.facts.as_ref().filter(|_| !all.is_empty())).map(labels_of);
        let selecting = (all.iter()).filter(|policy| {
            labels
                .as_ref()
                .is_some_and(|it| policy.selector.matches(it))
        });
        let stop = selecting.clone().filter_map(|it| it.spec.stop).max();
        let policy = selecting.clone().find(|it| !it.spec.is_only_a_stop());
        let tuning = policy.map_or(self.defaults, |it| it.spec.applied_to(self.defaults));
        (policy.cloned(), Tuning { stop, ..tuning })
    }

    /// The node's emergency stop, its own or a policy's.
    pub fn stop_of(&self, node: &Node) -> Option<Stop> {
        let any_stops = self.all.read().iter().any(|it| it.spec.stop.is_some());
        node.stop(any_stops.then(|| self.of(node).1.stop).flatten())
    }

    /// The tuning of each invalid policy that may have been meant for `node` in place of the
    /// `applied` one; `None` if it can't be read.
    pub fn doubts_about(&self, node: &Node, applied: Option<&Policy>) -> Vec<Option<Tuning>> {
        let invalid = self.invalid.read();
        let Some(facts) = node.facts.as_ref().filter(|_| !invalid.is_empty()) else {
            return Vec::new();
        };
        let labels = labels_of(facts);
        let could_win = |name: &str, priority: i64| {
            applied.is_none_or(|it| it.name == name || priority >= it.spec.priority.into())
        };
        (invalid.iter())
            .filter(|(name, it)| could_win(name, it.priority) && it.selector.matches(&labels))
            .map(|(_, it)| Some(it.spec.as_ref()?.applied_to(self.defaults)))
            .collect()
    }
}

impl Invalid {
    fn salvage(spec: &Value) -> Self {
        let selector = &spec["nodeSelector"];
        let expressions = selector["matchExpressions"]
            .as_array()
            .into_iter()
            .flatten();
        let sound = LabelSelector {
            match_labels: Deserialize::deserialize(&selector["matchLabels"]).ok(),
            match_expressions: Some(
                expressions
                    .filter_map(|it| Deserialize::deserialize(it).ok())
                    .filter(is_sound)
                    .collect(),
            ),
        };
        Self {
            selector: sound.try_into().unwrap_or_default(),
            priority: spec["priority"].as_i64().unwrap_or_default(),
            spec: Deserialize::deserialize(spec).ok(),
        }
    }
}

/// Whether Kubernetes would take the expression in a selector of its own.
fn is_sound(expression: &LabelSelectorRequirement) -> bool {
    let has_values = expression.values.as_ref().is_some_and(|it| !it.is_empty());
    match expression.operator.as_str() {
        "In" | "NotIn" => has_values,
        "Exists" | "DoesNotExist" => !has_values,
        _ => false,
    }
}

fn parse(name: &str, spec: &Value) -> Result<Policy, String> {
    let spec = ColocationPolicySpec::deserialize(spec).map_err(|error| error.to_string())?;
    let selector = spec.node_selector.clone().unwrap_or_default();
    if let Some(bad) = (selector.match_expressions.iter().flatten()).find(|it| !is_sound(it)) {
        let LabelSelectorRequirement {
            key,
            operator,
            values,
        } = bad;
        let values = values.as_deref().unwrap_or_default();
        return Err(format!(
            "{key} {operator} {values:?} is no valid selector expression"
        ));
    }
    Ok(Policy {
        name: name.into(),
        selector: Selector::try_from(selector).map_err(|error| error.to_string())?,
        spec,
    })
}

impl Index<RawPolicy> for Policies {
    fn invalid_reason(&self) -> &'static str {
        "InvalidPolicy"
    }

    fn apply(&self, name: &str, RawPolicy { spec, .. }: &RawPolicy) -> Result<(), String> {
        let policy = parse(name, spec).map_err(|cause| {
            (self.invalid.write()).insert(name.into(), Invalid::salvage(spec));
            format!("This version of the policy is ignored, and no offer rises past it: {cause}")
        })?;
        let stops = policy.spec.stop.is_some();
        let mut all = self.all.write();
        all.retain(|known| known.name != name);
        all.push(Arc::new(policy));
        all.sort_by_cached_key(|policy| (Reverse(policy.spec.priority), policy.name.clone()));
        drop(all);
        self.invalid.write().remove(name);
        if stops {
            self.stopped.notify_one();
        }
        Ok(())
    }

    fn remove(&self, name: &str) {
        self.all.write().retain(|policy| policy.name != name);
        self.invalid.write().remove(name);
    }

    fn retain(&self, listed: &Listing) {
        (self.all.write()).retain(|policy| listed.contains(&policy.name));
        self.invalid.write().retain(|name, _| listed.contains(name));
    }
}

//! What each namespace has of the offers, as the leader stores it in a ConfigMap.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};

use crate::model::units::Resources;

pub const KEY: &str = "namespaces.json";

/// By namespace.
pub type Accounts = BTreeMap<String, Account>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    /// The requests of its bound BE pods.
    pub held: Resources,
    /// What those use.
    pub used: Resources,
    /// The requests of its BE pods that have no node.
    pub waiting: Resources,
    pub waiting_pods: u64,
    pub evictions: u64,
    /// What its other pods on colocation nodes request but don't use.
    pub unused_requests: Resources,
}

pub fn parse(stored: &ConfigMap) -> Option<Accounts> {
    serde_json::from_str(stored.data.as_ref()?.get(KEY)?).ok()
}

//! Objects of the kinds that a policy owns, as JSON.

use std::fmt;

use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde_json::Value;

use crate::api::text::short_hash;

pub const SERVICE_MONITOR: &str = "ServiceMonitor";

/// Group, version and kind.
const OWNED: [(&str, &str, &str); 10] = [
    ("", "v1", "ServiceAccount"),
    ("", "v1", "ConfigMap"),
    ("", "v1", "Service"),
    ("rbac.authorization.k8s.io", "v1", "ClusterRole"),
    ("rbac.authorization.k8s.io", "v1", "ClusterRoleBinding"),
    ("node.k8s.io", "v1", "RuntimeClass"),
    ("networking.k8s.io", "v1", "NetworkPolicy"),
    ("apps", "v1", "DaemonSet"),
    ("apps", "v1", "Deployment"),
    ("monitoring.coreos.com", "v1", SERVICE_MONITOR),
];

pub fn owned_kinds() -> impl Iterator<Item = ApiResource> {
    (OWNED.into_iter())
        .map(|(group, version, kind)| GroupVersionKind::gvk(group, version, kind))
        .map(|kind| ApiResource::from_gvk(&kind))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub api_version: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn of(object: &Value) -> Self {
        Self {
            api_version: text(&object["apiVersion"]).into(),
            kind: text(&object["kind"]).into(),
            namespace: text(&object["metadata"]["namespace"]).into(),
            name: text(&object["metadata"]["name"]).into(),
        }
    }

    pub fn api(&self, client: &Client) -> Api<DynamicObject> {
        let (group, version) =
            (self.api_version.split_once('/')).unwrap_or(("", &self.api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &self.kind));
        match self.namespace.as_str() {
            "" => Api::all_with(client.clone(), &resource),
            namespace => Api::namespaced_with(client.clone(), namespace, &resource),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(formatter, "{} {}", self.kind, self.name),
            namespace => write!(formatter, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// Returns the string, or an empty one for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the items of an array, or none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns a short hash of `value`. It is stored, so it must be the same in every release.
pub fn digest(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    short_hash(&value.to_string(), 8)
}

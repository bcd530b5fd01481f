//! AppBinding: where a Grafana is, and how to log in to it.

use kube::{CustomResource, Resource, api::ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FreeForm;
use crate::api::slim;

/// Annotation: `"true"` on the binding that objects without a `grafanaRef` use.
pub const DEFAULT_ANNOTATION: &str = "monitoring.appscode.com/is-default-grafana";
/// Annotation: other namespaces that may use a binding, separated by commas, or `*`.
pub const ALLOWED_NAMESPACES_ANNOTATION: &str = "colocation.openfuyao.com/allowed-namespaces";

// Other programs use AppBindings too, so the schema keeps the fields that we don't read.
#[derive(Clone, Debug, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "appcatalog.appscode.com",
    version = "v1alpha1",
    kind = "AppBinding",
    namespaced,
    category = "catalog",
    category = "appscode",
    doc = "Where an application is, and how to log in to it.",
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.type"}"#,
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".spec.version"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct AppBindingSpec {
    pub client_config: ClientConfig,
    /// A Secret in the same namespace, with `token`, or with `username` and `password`.
    pub secret: Option<SecretRef>,
    /// For a Grafana: `datasource`, and `folderUID` or `folderID`.
    pub parameters: Option<FreeForm>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct ClientConfig {
    /// Wins over `service`.
    pub url: Option<String>,
    pub service: Option<ServiceRef>,
    /// PEM in base64. It replaces the system's authorities.
    pub ca_bundle: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ServiceRef {
    pub scheme: String,
    pub name: String,
    /// By default, the binding's.
    pub namespace: Option<String>,
    #[schemars(range(min = 1, max = 65535))]
    pub port: i32,
    pub path: Option<String>,
    pub query: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct SecretRef {
    pub name: String,
}

/// `spec.parameters` of a Grafana's binding.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Parameters {
    pub datasource: Option<String>,
    #[serde(rename = "folderID")]
    pub folder_id: Option<i64>,
    #[serde(rename = "folderUID")]
    pub folder_uid: Option<String>,
}

/// An AppBinding as the operator reads it.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = AppBinding)]
pub struct Binding {
    #[serde(deserialize_with = "super::metadata")]
    pub metadata: ObjectMeta,
    /// `None` also if it can't be read.
    #[serde(default, deserialize_with = "slim::or_none")]
    pub spec: Option<AppBindingSpec>,
}

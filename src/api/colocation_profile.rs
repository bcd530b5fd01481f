//! ColocationProfile: a QoS level for pods that don't name one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "colocation.openfuyao.com",
    version = "v1alpha1",
    kind = "ColocationProfile",
    category = "headroom",
    doc = "Gives a QoS level to the new pods that it selects, unless they name their own.",
    printcolumn = r#"{"name":"Level","type":"string","jsonPath":".spec.qosLevel"}"#,
    printcolumn = r#"{"name":"Priority","type":"integer","jsonPath":".spec.priority"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ColocationProfileSpec {
    /// The level that the pods get.
    #[schemars(extend("enum" = ["HLS", "LS", "BE"]))]
    pub qos_level: String,
    /// With `native`, a pod is BE only if there is room for it when it is created.
    #[schemars(extend("enum" = ["native"]))]
    pub fallback: Option<String>,
    /// Required, so that no profile takes in the whole cluster by accident. Empty selects every
    /// namespace.
    pub namespace_selector: LabelSelector,
    /// Absent or empty selects every pod in those namespaces.
    pub pod_selector: Option<LabelSelector>,
    /// Of the profiles that select a pod, only the one with the highest priority applies; among
    /// equals, the first by name.
    #[serde(default)]
    #[schemars(range(min = i32::MIN, max = i32::MAX))]
    pub priority: i32,
}

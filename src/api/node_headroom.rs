//! NodeHeadroom: why a node offers what it does.

use kube::{CustomResource, Resource, api::ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::slim;
use crate::model::{
    calibration::{Learned, Overruns},
    limits::Limits,
    reason::{Protection, Reason},
    throttle::Throttle,
    time::Moment,
    tuning::{OfferPolicy, Risks},
    units::Resources,
};

/// Empty: the operator writes the whole object, and names it after its node.
#[derive(Clone, Debug, Default, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "colocation.openfuyao.com",
    version = "v1alpha1",
    kind = "NodeHeadroom",
    plural = "nodeheadrooms",
    category = "headroom",
    status = "NodeHeadroomStatus",
    doc = "What one node offers to best-effort pods, and why.",
    printcolumn = r#"{"name":"BE-CPU","type":"string","jsonPath":".status.summary.cpu"}"#,
    printcolumn = r#"{"name":"BE-Memory","type":"string","jsonPath":".status.summary.memory"}"#,
    printcolumn = r#"{"name":"Reason","type":"string","jsonPath":".status.reason"}"#,
    printcolumn = r#"{"name":"Protection","type":"string","jsonPath":".status.protection"}"#,
    printcolumn = r#"{"name":"CPU-Formula","type":"string","jsonPath":".status.summary.cpuFormula"}"#,
    printcolumn = r#"{"name":"Memory-Formula","type":"string","priority":1,"jsonPath":".status.summary.memoryFormula"}"#,
    printcolumn = r#"{"name":"Policy","type":"string","priority":1,"jsonPath":".status.policy"}"#,
    printcolumn = r#"{"name":"ColocationPolicy","type":"string","priority":1,"jsonPath":".status.colocationPolicy"}"#,
    printcolumn = r#"{"name":"Updated","type":"date","jsonPath":".status.updateTime"}"#
)]
pub struct NodeHeadroomSpec {}

/// The figures are those of `updateTime`, when the offer or its reason last changed, or the
/// node last saved what it has learned.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeHeadroomStatus {
    /// The node's be-cpu and be-memory.
    pub offer: Resources,
    /// Which rule set the offer.
    pub reason: Reason,
    pub message: String,
    /// `Enforcing`, `NotEnforcing`, or `Unprotected` if no headroom agent reports for the node.
    pub protection: Protection,
    /// The ColocationPolicy that applies, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub colocation_policy: Option<String>,
    /// Set when the offer is only what would be published.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// `percentile` or `calibrated`.
    pub policy: OfferPolicy,
    /// The chances of an overrun within an hour that the calibrated policy aims at.
    pub risks: Risks,
    /// The limits that no offer reaches past, and that an overrun is counted at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    /// Set if the node's agent reported those limits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub limits_reported: bool,
    /// What the other policy would offer, before update thresholds and fail-closed rules.
    pub other_policy_offer: Resources,
    /// How the node's offers of the last one to two weeks fared in the hour after each.
    pub overruns: Overruns,
    /// What the calibrated policy has learned, for the next leader. Saved hourly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learned: Option<Learned>,
    pub breakdown: Terms,
    /// The pods that are charged the largest shares of the node.
    #[serde(default)]
    pub contributors: Vec<Contributor>,
    /// What the agent is holding back from BE pods to protect the other pods, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub throttles: Vec<Throttle>,
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_report_time: Option<Moment>,
    pub update_time: Moment,
}

/// room = max(0, allocatable - overhead - pastLimits - hlsRequests - demand - systemExcess)
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub allocatable: Resources,
    /// Under the calibrated policy, the learned margin.
    pub overhead: Resources,
    /// The part of the node past the agent's limits that no other term holds back.
    pub past_limits: Option<Resources>,
    pub hls_requests: Resources,
    /// The higher of `estimated` and `measured`; under the calibrated policy, its forecast.
    pub demand: Resources,
    /// The sum of the percentile estimates, with at least the requests of containers in warm-up.
    pub estimated: Resources,
    /// The latest total usage of the same pods.
    pub measured: Resources,
    /// Usage outside pods, beyond capacity minus allocatable.
    pub system_excess: Resources,
    /// The offer before update thresholds and fail-closed rules.
    pub room: Resources,
    /// What the pods on the node request of be-cpu and be-memory.
    pub be_requests: Resources,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Contributor {
    /// `namespace/name`
    pub pod: String,
    /// `HLS`, `WarmUp` or `Estimate`.
    pub basis: String,
    pub charged: Resources,
    pub requests: Resources,
    pub measured: Resources,
}

/// Rounded, for `kubectl get`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub cpu: String,
    pub memory: String,
    pub cpu_formula: String,
    pub memory_formula: String,
}

/// Without a status subresource, so that one request writes the whole object.
pub fn crd() -> super::Crd {
    let mut crd = <NodeHeadroom as kube::CustomResourceExt>::crd();
    crd.spec
        .versions
        .iter_mut()
        .for_each(|version| version.subresources = None);
    crd
}

/// The part of a NodeHeadroom that the operator reads back.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = NodeHeadroom)]
pub struct SlimNodeHeadroom {
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    /// `None` also if it can't be read.
    #[serde(default, deserialize_with = "slim::or_none")]
    pub status: Option<SlimStatus>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SlimStatus {
    pub offer: Resources,
    pub reason: Reason,
    pub protection: Protection,
    pub colocation_policy: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
    pub last_report_time: Option<Moment>,
    #[serde(default, deserialize_with = "slim::or_none")]
    pub policy: Option<OfferPolicy>,
    #[serde(default, deserialize_with = "slim::or_none")]
    pub risks: Option<Risks>,
    #[serde(default)]
    pub overruns: Overruns,
    #[serde(default, deserialize_with = "slim::or_none")]
    pub learned: Option<Learned>,
    #[serde(default, deserialize_with = "slim::or_none")]
    pub limits: Option<Limits>,
    #[serde(default)]
    pub limits_reported: bool,
    #[serde(default)]
    pub breakdown: SlimTerms,
    #[serde(default)]
    pub throttles: Vec<Throttle>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SlimTerms {
    pub system_excess: Resources,
}

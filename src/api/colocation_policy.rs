//! ColocationPolicy: settings for some nodes, changed without a restart.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{CustomResource, Resource, api::ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{agent_settings::AgentSettings, schema, slim};
use crate::model::{
    tuning::{OfferPolicy, Stop, Tuning},
    units::{Risk, Share},
};

/// A field that is absent keeps the value of its flag.
#[derive(Clone, Debug, Default, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "colocation.openfuyao.com",
    version = "v1alpha1",
    kind = "ColocationPolicy",
    plural = "colocationpolicies",
    category = "headroom",
    doc = "Colocation settings for the nodes that it selects.",
    printcolumn = r#"{"name":"Priority","type":"integer","jsonPath":".spec.priority"}"#,
    printcolumn = r#"{"name":"Policy","type":"string","jsonPath":".spec.policy"}"#,
    printcolumn = r#"{"name":"Overhead","type":"number","jsonPath":".spec.overhead"}"#,
    printcolumn = r#"{"name":"Stop","type":"string","jsonPath":".spec.stop"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ColocationPolicySpec {
    /// Absent or empty selects every node.
    #[serde(default)]
    #[schemars(schema_with = "schema::label_selector")]
    pub node_selector: Option<LabelSelector>,
    /// Of the policies that select a node, only the one with the highest priority applies; among
    /// equals, the first by name.
    #[serde(default)]
    #[schemars(range(min = i32::MIN, max = i32::MAX))]
    pub priority: i32,
    /// The emergency stop: `paused` lets no new BE pod onto the nodes, and `drain` also evicts those
    /// that are there. It acts on every node that this policy selects, whichever policy applies there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("enum" = ["paused", "drain"]))]
    pub stop: Option<Stop>,
    /// `percentile` holds back a fixed overhead; `calibrated` learns a margin that meets the risks.
    pub policy: Option<OfferPolicy>,
    /// The chance of a CPU overrun within the next hour that the calibrated policy aims at.
    pub cpu_risk: Option<Risk>,
    /// The same for memory.
    pub memory_risk: Option<Risk>,
    /// The share of allocatable that the percentile policy never offers.
    pub overhead: Option<Share>,
    /// The percentile of its CPU samples that a container is charged, from 0 to 1.
    pub cpu_percentile: Option<Share>,
    /// The percentile of its daily memory peaks that a container is charged, from 0 to 1.
    pub memory_percentile: Option<Share>,
    /// Settings for the node agent.
    pub agent: Option<AgentSettings>,
}

/// A policy whose spec is left unparsed, so that the sound parts of an invalid one can be read.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = ColocationPolicy)]
pub struct RawPolicy {
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: serde_json::Value,
}

impl ColocationPolicySpec {
    /// Such a policy takes no other's place, so that a stop changes no setting.
    pub fn is_only_a_stop(&self) -> bool {
        let shares = [self.overhead, self.cpu_percentile, self.memory_percentile];
        self.stop.is_some()
            && shares.iter().all(Option::is_none)
            && self.cpu_risk.or(self.memory_risk).is_none()
            && self.policy.is_none()
            && self.agent.is_none()
    }

    pub fn applied_to(&self, mut tuning: Tuning) -> Tuning {
        tuning.policy = self.policy.unwrap_or(tuning.policy);
        tuning.risks.cpu = self.cpu_risk.unwrap_or(tuning.risks.cpu);
        tuning.risks.memory = self.memory_risk.unwrap_or(tuning.risks.memory);
        tuning.overhead = self.overhead.unwrap_or(tuning.overhead);
        tuning.percentiles.cpu = self.cpu_percentile.unwrap_or(tuning.percentiles.cpu);
        tuning.percentiles.memory = self.memory_percentile.unwrap_or(tuning.percentiles.memory);
        if let Some(agent) = &self.agent {
            tuning.limits = agent.applied_to(tuning.limits);
        }
        tuning
    }
}

//! The write that brings a Node in line with its decision.

use kube::{Api, Client, api::Patch};
use serde_json::{Value, json};

use super::{queue::Urgency, recommendation::Recommendation};
use crate::{
    api::{
        keys::{AGENT_LABEL, BE_CPU, BE_MEMORY},
        node::SlimNode,
    },
    model::{
        offer::Published,
        reason::{Protection, Reason},
        units::Resources,
    },
    runtime::requests::patch_params,
};

pub struct NodePatch {
    pub urgency: Urgency,
    pub offer: Option<Resources>,
    pub reason: Reason,
    keeps_agent: bool,
    /// The Node as the decision saw it. If anyone has written since, our write is refused.
    pub resource_version: Box<str>,
}

impl NodePatch {
    /// `None` if the Node is right as it is.
    pub fn new(wanted: &Recommendation<'_>, dry_run: bool) -> Option<Self> {
        let (node, offer) = (wanted.node, wanted.decision.offer);
        let (facts, published) = (node.facts.as_ref()?, node.offer().published());
        let has_our_agent = node.protection != Protection::Unprotected;
        let keeps_agent = offer.is_some() && (facts.keeps_agent || has_our_agent);
        let label_is_right = keeps_agent == facts.keeps_agent || dry_run;
        let shrinks =
            (published.amounts().unwrap_or_default()).any_above(offer.unwrap_or_default());
        (published != Published::exactly(offer) || !label_is_right).then(|| Self {
            urgency: if shrinks {
                Urgency::Shrink
            } else {
                Urgency::Routine
            },
            offer,
            reason: wanted.decision.reason,
            keeps_agent,
            resource_version: facts.resource_version.clone(),
        })
    }

    pub async fn send(&self, client: &Client, name: &str) -> kube::Result<SlimNode> {
        let mut patch = offer_patch(self.offer, self.keeps_agent);
        patch["metadata"]["resourceVersion"] = json!(self.resource_version);
        patch_node(client, name, patch).await
    }
}

/// The status subresource takes labels too, so we need no right to change a Node's spec.
pub async fn patch_node(client: &Client, name: &str, patch: Value) -> kube::Result<SlimNode> {
    Api::all(client.clone())
        .patch_status(name, &patch_params(), &Patch::Merge(patch))
        .await
}

/// A merge patch, since an apply can't remove keys that kubelet has come to co-own. Both maps
/// are written because kubelet takes up to ten seconds to copy capacity to allocatable.
pub fn offer_patch(offer: Option<Resources>, keeps_agent: bool) -> Value {
    let amounts = json!({
        BE_CPU: offer.map(|offer| offer.cpu.0.to_string()),
        BE_MEMORY: offer.map(|offer| offer.memory.0.to_string()),
    });
    json!({
        "metadata": {"labels": {AGENT_LABEL: keeps_agent.then_some("true")}},
        "status": {"capacity": amounts, "allocatable": amounts},
    })
}

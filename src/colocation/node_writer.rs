//! Writes offers to Nodes.

use kube::{Api, Client, api::Patch};
use serde_json::{Value, json};
use tracing::info;

use super::{Colocation, queue::Urgency, recommender::Verdict};
use crate::{
    api::{
        keys::{AGENT_LABEL, BE_CPU, BE_MEMORY},
        node::SlimNode,
    },
    model::{
        offer::{Protection, Published, Reason},
        units::Resources,
    },
    runtime::requests::patch_params,
};

pub struct NodeWrite {
    pub urgency: Urgency,
    offer: Option<Resources>,
    reason: Reason,
    keeps_agent: bool,
    /// The Node as the decision saw it. If anyone has written since, our write is refused.
    resource_version: Box<str>,
}

impl Colocation {
    pub fn node_write(&self, verdict: &Verdict<'_>) -> Option<NodeWrite> {
        let (node, offer) = (verdict.node, verdict.decision.offer);
        let facts = node.facts.as_ref()?;
        let has_our_agent = node.protection != Protection::Unprotected;
        let keeps_agent = offer.is_some() && (facts.keeps_agent || has_our_agent);
        let label_is_right = keeps_agent == facts.keeps_agent || self.cluster.options.dry_run;
        if node.published == Published::exactly(offer) && label_is_right {
            return None;
        }
        let shrinks = node
            .published
            .amounts()
            .unwrap_or_default()
            .any_above(offer.unwrap_or_default());
        Some(NodeWrite {
            urgency: if shrinks {
                Urgency::Shrink
            } else {
                Urgency::Routine
            },
            offer,
            reason: verdict.decision.reason,
            keeps_agent,
            resource_version: facts.resource_version.clone(),
        })
    }

    pub async fn write_node(&self, name: &str, write: NodeWrite) -> kube::Result<()> {
        let mut new_facts = None;
        if !self.cluster.options.dry_run {
            let mut patch = offer_patch(write.offer, write.keeps_agent);
            patch["metadata"]["resourceVersion"] = json!(write.resource_version);
            new_facts = Some(patch_node(&self.cluster.client, name, patch).await?.facts());
        }
        if let Some(node) = self.state.write().node_mut(name) {
            node.written = write.offer;
            // Unless the watch was quicker, and has brought this version or a later one.
            let is_unchanged = node
                .facts
                .as_ref()
                .is_some_and(|facts| facts.resource_version == write.resource_version);
            if is_unchanged || new_facts.is_none() {
                node.published = Published::exactly(write.offer);
                node.facts = new_facts.or(node.facts.take());
            }
        }
        match write.offer {
            Some(offer) => {
                info!(node = name, cpu = %offer.cpu, memory = %offer.memory, reason = ?write.reason, "offered")
            }
            None => info!(node = name, "removed the best-effort resources"),
        }
        Ok(())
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

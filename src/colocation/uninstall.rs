//! Takes back what colocation wrote, without a running operator.

use std::time::Duration;

use anyhow::{Context, bail};
use kube::{Api, Client, ResourceExt};

use super::offers::node_patch::{offer_patch, patch_node};
use crate::{
    api::{
        node::SlimNode,
        pod::{OCCUPYING, SlimPod},
        text::some_of,
    },
    model::{qos::Class, units::Resources},
    runtime::{
        requests::{evict_pod, has_code, ignore_missing, list_where},
        watch::key_of,
    },
};

const DRAIN_POLL_PERIOD: Duration = Duration::from_secs(1);

/// The pods that a kubelet restart would fail once their node has lost its be-* resources.
pub async fn borrowers(client: &Client) -> kube::Result<Vec<SlimPod>> {
    list_where(&Api::all(client.clone()), OCCUPYING, |pod: &SlimPod| {
        pod.to_model("").borrows()
    })
    .await
}

/// `namespace/name` of the first few, for a message.
pub fn some_names(pods: &[SlimPod]) -> String {
    some_of(pods.iter().map(key_of)).unwrap_or_default()
}

/// The nodes that carry anything of ours.
pub async fn lenders(client: &Client) -> kube::Result<Vec<String>> {
    let is_lender =
        |node: &SlimNode| node.published().amounts().is_some() || node.facts().keeps_agent;
    Ok(list_where(&Api::all(client.clone()), "", is_lender)
        .await?
        .iter()
        .map(ResourceExt::name_any)
        .collect())
}

/// Offers 0, so that no more pods are placed there. The agent stays for those that are.
pub async fn close(client: &Client, node: &str) -> kube::Result<()> {
    ignore_missing(patch_node(client, node, offer_patch(Some(Resources::ZERO), true)).await)
}

pub async fn remove_resources(client: &Client, node: &str) -> kube::Result<()> {
    ignore_missing(patch_node(client, node, offer_patch(None, false)).await)
}

/// Evicts every BE pod, honouring disruption budgets, and waits until they have gone.
pub async fn drain(client: &Client, patience: Duration) -> anyhow::Result<()> {
    let deadline = tokio::time::Instant::now() + patience;
    loop {
        let pods = borrowers(client).await?;
        if pods.is_empty() {
            return Ok(());
        }
        for pod in pods.iter().filter(|pod| {
            pod.class() == Class::BestEffort && pod.metadata.deletion_timestamp.is_none()
        }) {
            match evict_pod(
                client,
                &pod.namespace().unwrap_or_default(),
                &pod.name_any(),
                &pod.uid().unwrap_or_default(),
            )
            .await
            {
                Err(error) if has_code(&error, 429) || has_code(&error, 409) => {}
                outcome => outcome.with_context(|| format!("cannot evict {}", key_of(pod)))?,
            }
        }
        if tokio::time::Instant::now() >= deadline {
            bail!(
                "{} pods still use be-* resources after {patience:?} ({}). A disruption budget may hold them, and a pod \
                 that also uses native resources is never evicted. The offers are now 0; nothing else has changed",
                pods.len(),
                some_names(&pods),
            );
        }
        tokio::time::sleep(DRAIN_POLL_PERIOD).await;
    }
}

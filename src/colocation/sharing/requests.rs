//! The requests about waiting pods and quotas. Each write to a pod names the version that it is based
//! on, so none is made twice or undoes another's.

use k8s_openapi::api::core::v1::{Pod, ResourceQuota};
use kube::{Api, Client, ResourceExt, api::Patch};
use serde_json::{Map, Value, json};

use super::{claim::Claim, quotas::BeQuota};
use crate::{
    api::{
        keys::{GATE, RELEASED_FOR, WAITING},
        pod::SlimPod,
    },
    model::units::Resources,
    runtime::requests::{ignore_missing, list_where, patch_params},
};

/// The pods that wait behind our scheduling gate.
pub async fn gated(client: &Client) -> kube::Result<Vec<SlimPod>> {
    let is_gated = |pod: &SlimPod| pod.gate().is_some();
    list_where(&Api::all(client.clone()), "spec.nodeName=", is_gated).await
}

async fn patch_pod(
    client: &Client,
    (namespace, name): (&str, &str),
    patch: Value,
) -> kube::Result<()> {
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    let patch = Patch::Merge(patch);
    pods.patch_metadata(name, &patch_params(), &patch)
        .await
        .map(drop)
}

/// Lifts a waiting pod's gate, and steers it to `node` unless it has wishes of its own.
pub async fn release(client: &Client, claim: &Claim, node: Option<&str>) -> kube::Result<()> {
    let mut patch = json!({
        "metadata": {
            "resourceVersion": claim.resource_version,
            "annotations": {WAITING: null, RELEASED_FOR: node},
        },
        "spec": {"schedulingGates": null},
    });
    if let Some(node) = node.filter(|_| claim.wish().is_some_and(|it| !it.has_preferences)) {
        let named = json!({"key": "metadata.name", "operator": "In", "values": [node]});
        patch["spec"]["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
            json!([{"weight": 100, "preference": {"matchFields": [named]}}]);
    }
    patch_pod(client, claim.names(), patch).await
}

/// Lifts our gate whatever the room, and leaves any other.
pub async fn lift_gate(client: &Client, pod: &SlimPod) -> kube::Result<()> {
    let patch = Patch::Strategic(json!({
        "metadata": {"annotations": {WAITING: null}},
        "spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]},
    }));
    let pods = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
    ignore_missing(
        pods.patch_metadata(&pod.name_any(), &patch_params(), &patch)
            .await,
    )
}

pub async fn note_wait(client: &Client, claim: &Claim, note: &str) -> kube::Result<()> {
    let metadata =
        json!({"resourceVersion": claim.resource_version, "annotations": {WAITING: note}});
    patch_pod(client, claim.names(), json!({"metadata": metadata})).await
}

/// Kubernetes' own quota controller leaves these keys as they are.
pub async fn show_used(client: &Client, quota: &BeQuota, used: Resources) -> kube::Result<()> {
    let amounts: Map<_, _> = (quota.keys.iter())
        .map(|(key, resource, _)| (key.clone(), resource.of(used).to_string().into()))
        .collect();
    let patch = Patch::Merge(json!({"status": {"used": amounts}}));
    let quotas = Api::<ResourceQuota>::namespaced(client.clone(), &quota.namespace);
    ignore_missing(
        quotas
            .patch_status(&quota.name, &patch_params(), &patch)
            .await,
    )
}

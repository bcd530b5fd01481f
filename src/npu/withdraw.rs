//! Takes back what was written outside the policy's own objects.

use anyhow::{Context, anyhow};
use futures::{StreamExt, stream};
use kube::{Api, Client, ResourceExt, api::Patch};
use serde_json::{Value, json};

use super::{component::Catalog, marks::Marks, node::NodeFacts, sync::shared, upgrade::State};
use crate::{
    api::npu::{POLICY_NAME, Policy, keys, node::NpuNode},
    runtime::requests::{explain, has_code, list_where, patch_params},
};

pub const CONCURRENT_WRITES: usize = 16;

/// Removes our labels, annotations and cordons from the nodes and our finalizer from the policy,
/// and returns a line for each thing done. No operator may be running, or it puts them back.
/// Without their labels, the nodes lose the DaemonSets' pods. Drivers stay.
pub async fn uninstall(client: &Client, dry_run: bool) -> anyhow::Result<Vec<String>> {
    let mut done = Vec::new();
    let policy = match Api::<Policy>::all(client.clone())
        .get_metadata(POLICY_NAME)
        .await
    {
        Err(error) if has_code(&error, 404) => None,
        found => Some(found.context("cannot read the NPUClusterPolicy")?),
    };
    if let Some(uid) = policy.as_ref().and_then(ResourceExt::uid) {
        done.extend(shared::disown(client, &Catalog::load()?, &uid, dry_run).await?);
    }
    done.extend(clear_nodes(client, dry_run).await?);
    if let Some(policy) = policy.filter(|it| it.finalizers().iter().any(|it| it == keys::FINALIZER))
    {
        if !dry_run {
            set_finalizer(client, &policy, false).await?;
        }
        done.push(format!(
            "NPUClusterPolicy {POLICY_NAME}: removed the finalizer {}",
            keys::FINALIZER
        ));
    }
    Ok(done)
}

pub async fn set_finalizer(
    client: &Client,
    policy: &impl ResourceExt,
    wanted: bool,
) -> anyhow::Result<()> {
    let mut finalizers: Vec<_> = policy.finalizers().iter().map(String::as_str).collect();
    finalizers.retain(|it| *it != keys::FINALIZER);
    finalizers.extend(wanted.then_some(keys::FINALIZER));
    let patch = json!({"metadata": {"resourceVersion": policy.resource_version(), "finalizers": finalizers}});
    let api = Api::<Policy>::all(client.clone());
    match api
        .patch_metadata(POLICY_NAME, &patch_params(), &Patch::Merge(patch))
        .await
    {
        Err(error) if !has_code(&error, 404) => Err(anyhow!(
            "cannot change the policy's finalizers: {}",
            explain(&error)
        )),
        _ => Ok(()),
    }
}

/// Applies `patch` only if the node is still at `version`.
pub async fn patch_node(
    client: &Client,
    name: &str,
    version: &str,
    mut patch: Value,
) -> kube::Result<NpuNode> {
    patch["metadata"]["resourceVersion"] = json!(version);
    Api::all(client.clone())
        .patch(name, &patch_params(), &Patch::Merge(patch))
        .await
}

async fn clear_nodes(client: &Client, dry_run: bool) -> anyhow::Result<Vec<String>> {
    let is_marked = |node: &NpuNode| Marks::default().patch_for(&NodeFacts::from(node)).is_some();
    let nodes = list_where(&Api::all(client.clone()), "", is_marked)
        .await
        .context("cannot list the nodes")?;
    let cleared = stream::iter(nodes).map(|node| clear_node(client, node, dry_run));
    let results: Vec<_> = cleared.buffered(CONCURRENT_WRITES).collect().await;
    results.into_iter().filter_map(Result::transpose).collect()
}

async fn clear_node(
    client: &Client,
    mut node: NpuNode,
    dry_run: bool,
) -> anyhow::Result<Option<String>> {
    const ATTEMPTS: usize = 5;
    let name = node.name_any();
    for _ in 0..ATTEMPTS {
        let facts = NodeFacts::from(&node);
        if facts
            .upgrade()
            .is_some_and(|it| it.state == State::ReplacingDriver)
        {
            anyhow::bail!(
                "the driver of node {name} is being replaced, which must not be interrupted: let the operator finish, or remove the node's annotation {}",
                keys::UPGRADE
            );
        }
        let Some(patch) = Marks::default().patch_for(&facts) else {
            return Ok(None);
        };
        let cordon = if patch["spec"].is_object() {
            ", and its upgrade's cordon"
        } else {
            ""
        };
        let line = format!("Node {name}: removed the NPU labels and annotations{cordon}");
        if dry_run {
            return Ok(Some(line));
        }
        match patch_node(
            client,
            &name,
            &node.resource_version().unwrap_or_default(),
            patch,
        )
        .await
        {
            Ok(_) => return Ok(Some(line)),
            Err(error) if has_code(&error, 404) => return Ok(None),
            Err(error) if has_code(&error, 409) => {
                node = Api::all(client.clone()).get(&name).await?
            }
            Err(error) => anyhow::bail!("cannot patch node {name}: {}", explain(&error)),
        }
    }
    anyhow::bail!("node {name} keeps changing")
}

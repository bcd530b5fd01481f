//! The policy's deletion, and `headroom uninstall`.

use anyhow::{Context, anyhow};
use futures::{StreamExt, stream};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch},
};
use serde_json::json;

use super::{
    component::Catalog,
    desired_node::{DesiredNode, condition_patch},
    node::NodeFacts,
    node_writer::{CONCURRENT_WRITES, patch_condition, patch_node},
    pod_lister::PodLister,
    sync::{
        anchor::{self, ANCHOR, CANARY},
        shared,
    },
    upgrade_record::State,
};
use crate::{
    api::{
        npu::{POLICY_NAME, Policy, PolicySpec, keys, node::NpuNode},
        text::some_of,
    },
    runtime::{
        self,
        requests::{explain, has_code, ignore_missing, list_where, patch_params},
    },
};

/// What `uninstall` has done.
pub struct Uninstalled {
    pub lines: Vec<String>,
    /// Whether the stack still runs.
    pub stack_stays: bool,
}

/// Removes what is left of the stack, unless a policy still asks for it or pods still use it.
/// No operator may be running, or it puts things back.
pub async fn uninstall(client: &Client, dry_run: bool) -> anyhow::Result<Uninstalled> {
    let policy = match Api::<Policy>::all(client.clone()).get(POLICY_NAME).await {
        Err(error) if has_code(&error, 404) => None,
        found => Some(found.context("cannot read the NPUClusterPolicy")?),
    };
    let nodes = marked_nodes(client).await?;
    if let Some(policy) = &policy
        && (policy.metadata.deletion_timestamp.is_none()
            || anchor::is_orphaning(client, policy).await?)
    {
        let mut lines = leave_stack(client, policy, &nodes, dry_run).await?;
        lines.extend(what_stays(policy, &nodes, client.default_namespace()));
        return Ok(Uninstalled {
            lines,
            stack_stays: true,
        });
    }
    if !policy.as_ref().is_some_and(is_forced) {
        let spec = policy
            .as_ref()
            .map_or_else(PolicySpec::default, |it| it.spec.clone());
        let names: Vec<_> = nodes
            .iter()
            .filter_map(|it| it.metadata.name.as_deref())
            .collect();
        let listing = PodLister::new(client, client.default_namespace())
            .current(&names, &spec)
            .await;
        anyhow::ensure!(listing.errors.is_empty(), "{}", listing.errors.join("; "));
        if let Some(pods) = some_of(listing.stack_users()) {
            let line = format!(
                "The NPU stack is left alone, as pods still use it: {pods}. Run this again when they have ended"
            );
            return Ok(Uninstalled {
                lines: vec![line],
                stack_stays: true,
            });
        }
    }
    let lines = remove_stack(client, policy.as_ref(), dry_run).await?;
    Ok(Uninstalled {
        lines,
        stack_stays: false,
    })
}

/// Whether the user lets the policy go while NPU pods run.
pub fn is_forced(policy: &Policy) -> bool {
    policy
        .annotations()
        .get(keys::FORCE_DELETE)
        .is_some_and(|it| it.eq_ignore_ascii_case("true"))
}

pub fn has_finalizer(policy: &Policy) -> bool {
    policy.finalizers().iter().any(|it| it == keys::FINALIZER)
}

/// Clears the nodes, and leaves the policy's objects to the garbage collector. Drivers stay.
/// Returns a line for each thing done.
pub async fn remove_stack(
    client: &Client,
    policy: Option<&Policy>,
    dry_run: bool,
) -> anyhow::Result<Vec<String>> {
    let cleared =
        stream::iter(marked_nodes(client).await?).map(|node| clear_node(client, node, dry_run));
    let cleared: Vec<_> = cleared.buffered(CONCURRENT_WRITES).collect().await;
    let mut lines = cleared
        .into_iter()
        .filter_map(Result::transpose)
        .collect::<anyhow::Result<Vec<_>>>()?;
    lines.extend(
        release(
            client,
            policy,
            DeleteParams {
                dry_run,
                ..DeleteParams::background()
            },
        )
        .await?,
    );
    Ok(lines)
}

/// Lets go of the policy, and leaves its objects and its nodes' labels as they are. Only the
/// condition goes, which would soon be untrue.
pub async fn leave_stack(
    client: &Client,
    policy: &Policy,
    nodes: &[NpuNode],
    dry_run: bool,
) -> anyhow::Result<Vec<String>> {
    let mut lines = Vec::new();
    for node in nodes {
        if remove_condition(client, &NodeFacts::from(node), dry_run).await? {
            lines.push(format!(
                "Node {}: removed the condition {}",
                node.name_any(),
                keys::HEALTH_CONDITION
            ));
        }
    }
    lines.extend(
        release(
            client,
            Some(policy),
            DeleteParams {
                dry_run,
                ..DeleteParams::orphan()
            },
        )
        .await?,
    );
    Ok(lines)
}

/// Tells the user what keeps running, and what that asks of them.
fn what_stays(policy: &Policy, nodes: &[NpuNode], default_namespace: &str) -> Vec<String> {
    let namespace = policy
        .status
        .as_ref()
        .map_or(default_namespace, |it| &it.namespace);
    let mut lines = vec![format!(
        "The NPU stack is left alone, as the NPUClusterPolicy {POLICY_NAME} exists. Keep the namespace {namespace}, which holds \
         its driver and runtime. New NPU pods must name their schedulerName and runtimeClassName. To remove the stack, \
         delete the policy and run this again"
    )];
    let held = nodes
        .iter()
        .map(NodeFacts::from)
        .filter(|it| it.upgrade().is_some() || it.is_quarantined());
    lines.extend(
        some_of(held.map(|it| it.name)).map(|nodes| {
            format!("These nodes stay cordoned for an upgrade, or quarantined: {nodes}")
        }),
    );
    lines
}

/// Removes the anchor, the finalizer and the canary. `params` say what becomes of the objects.
async fn release(
    client: &Client,
    policy: Option<&Policy>,
    params: DeleteParams,
) -> anyhow::Result<Vec<String>> {
    let mut lines = Vec::new();
    if let Some(uid) = policy.and_then(ResourceExt::uid) {
        lines.extend(shared::disown(client, &Catalog::load()?, &uid, params.dry_run).await?);
    }
    if anchor::delete(client, ANCHOR, &params).await? {
        lines.push(format!("delete ClusterRole {ANCHOR}"));
    }
    if let Some(policy) = policy.filter(|it| has_finalizer(it)) {
        if !params.dry_run {
            set_finalizer(client, policy, false).await?;
        }
        lines.push(format!(
            "NPUClusterPolicy {POLICY_NAME}: removed the finalizer {}",
            keys::FINALIZER
        ));
    }
    // Last, so that a retry still knows what kind of deletion this is.
    if anchor::delete(
        client,
        CANARY,
        &DeleteParams {
            dry_run: params.dry_run,
            ..DeleteParams::background()
        },
    )
    .await?
    {
        lines.push(format!("delete ClusterRole {CANARY}"));
    }
    Ok(lines)
}

pub async fn set_finalizer(client: &Client, policy: &Policy, wanted: bool) -> anyhow::Result<()> {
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

/// Lists the nodes that have anything of ours.
pub async fn marked_nodes(client: &Client) -> anyhow::Result<Vec<NpuNode>> {
    let is_marked = |node: &NpuNode| {
        let facts = NodeFacts::from(node);
        facts.health.is_some() || DesiredNode::default().patch_for(&facts).is_some()
    };
    list_where(&Api::all(client.clone()), "", is_marked)
        .await
        .context("cannot list the nodes")
}

/// Returns whether the node had the condition.
async fn remove_condition(
    client: &Client,
    node: &NodeFacts,
    dry_run: bool,
) -> anyhow::Result<bool> {
    let Some(patch) = condition_patch(node, None, runtime::now()) else {
        return Ok(false);
    };
    if !dry_run {
        ignore_missing(patch_condition(client, &node.name, patch).await)
            .map_err(|error| anyhow!("cannot patch node {}: {}", node.name, explain(&error)))?;
    }
    Ok(true)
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
        if remove_condition(client, &facts, dry_run).await? && !dry_run {
            node = Api::all(client.clone()).get(&name).await?;
            continue;
        }
        let Some(patch) = DesiredNode::default().patch_for(&facts) else {
            return Ok(None);
        };
        let cordon = if patch["spec"].get("unschedulable").is_some() {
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

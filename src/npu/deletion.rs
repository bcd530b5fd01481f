//! When the deletion of a policy may go ahead.

use kube::Client;
use tracing::info;

use super::{
    cache::Caches,
    pod_lister::{Listing, PodLister},
    sync::anchor,
    teardown,
    upgrade_record::State,
};
use crate::api::{
    npu::{Policy, keys},
    text::some_of,
};

/// Completes the deletion of `policy`, or returns what it waits for.
pub async fn proceed(
    client: &Client,
    policy: &Policy,
    cache: &Caches,
    pods: &PodLister,
) -> anyhow::Result<Option<String>> {
    if !teardown::has_finalizer(policy) {
        return Ok(None);
    }
    let rows = cache.nodes.rows();
    let nodes = || rows.iter().map(|row| &*row.value);
    let replacing = nodes().filter(|node| {
        node.upgrade()
            .is_some_and(|it| it.state == State::ReplacingDriver)
    });
    if let Some(nodes) = some_of(replacing.map(|it| it.name.clone())) {
        return Ok(Some(format!(
            "the deletion waits for the driver to be replaced on {nodes}"
        )));
    }
    let done = if anchor::is_orphaning(client, policy).await? {
        teardown::leave_stack(
            client,
            policy,
            &teardown::marked_nodes(client).await?,
            false,
        )
        .await?
    } else {
        let npu_nodes: Vec<_> = nodes()
            .filter(|it| it.has_npu())
            .map(|it| it.name.as_str())
            .collect();
        if !teardown::is_forced(policy)
            && let Some(blocker) = work_in_progress(policy, &npu_nodes, cache, pods).await
        {
            let force = keys::FORCE_DELETE;
            return Ok(Some(format!(
                "the deletion waits for {blocker}. To force it, annotate the policy with {force}=true"
            )));
        }
        teardown::remove_stack(client, Some(policy), false).await?
    };
    info!(changes = done.len(), "the policy is deleted");
    Ok(None)
}

/// Names the nodes where an installer still runs, or else the NPU pods.
async fn work_in_progress(
    policy: &Policy,
    nodes: &[&str],
    cache: &Caches,
    pods: &PodLister,
) -> Option<String> {
    let installing = cache
        .pods
        .rows()
        .into_iter()
        .filter(|row| row.value.is_installing);
    if let Some(nodes) = some_of(installing.map(|row| row.value.node.clone())) {
        return Some(format!("the driver to be installed on {nodes}"));
    }
    let users = |listing: &Listing| match some_of(listing.stack_users()) {
        Some(pods) => Some(format!("the NPU pods {pods}")),
        None => listing
            .errors
            .first()
            .map(|error| format!("a list of pods ({error})")),
    };
    match users(&*pods.survey(nodes, &policy.spec).await) {
        None => users(&pods.current(nodes, &policy.spec).await),
        found => found,
    }
}

//! Runs features on the other clusters whose kubeconfigs are in labelled Secrets.

mod kubeconfig;
mod member;
mod report;
mod roster;

use std::{collections::BTreeSet, sync::Arc};

use futures::{
    StreamExt,
    future::{BoxFuture, join_all},
};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams},
    runtime::watcher::Config,
};
use parking_lot::Mutex;
use tracing::warn;

use self::roster::Roster;
use crate::{
    api::member::{KUBECONFIG_KEY, MEMBER_SELECTOR, MemberCluster},
    runtime::{
        cluster::{Cluster, Election},
        requests::{explain, has_code},
        snapshot::Snapshot,
        upstream::Upstream,
        watch::{Change, Listing, Watch, key_of},
    },
};

/// Starts the features on one member.
pub type Launch = Box<dyn Fn(Cluster) -> BoxFuture<'static, anyhow::Result<()>> + Send + Sync>;

pub struct Settings {
    /// Where Secrets are looked for.
    pub namespaces: BTreeSet<String>,
    /// For the Lease in each member. In all else a member has the hub's options.
    pub election: Election,
    /// openFuyao's Deployments, none of which may run in a member.
    pub rival: Option<Upstream>,
    pub launch: Launch,
}

struct Hub {
    cluster: Cluster,
    settings: Settings,
    /// Held while a member's start computes, and never while it waits.
    launching: Mutex<()>,
}

/// Releases the members when a term as leader ends, however it does.
struct Term(Arc<Roster>);

impl Drop for Term {
    fn drop(&mut self) {
        self.0.release_all();
    }
}

pub fn start(hub: &Cluster, settings: Settings) -> prometheus::Result<()> {
    let runtime = tokio::runtime::Handle::current().metrics();
    hub.metrics.register(Snapshot::gauges(
        "headroom_tasks",
        "Tasks in the process, those of members included.",
        &[],
        move |gauges| gauges.add(&[], runtime.num_alive_tasks() as f64),
    )?)?;
    let roster = Roster::new(Hub {
        cluster: hub.clone(),
        settings,
        launching: Mutex::default(),
    });
    let closing = roster.clone();
    hub.tasks.spawn_graceful("member shutdown", async move {
        closing.hub.cluster.tasks.stopping().await;
        closing.close().await;
    });
    hub.spawn_while_leading("members", move || {
        let term = Term(roster.clone());
        async move {
            let Term(roster) = &term;
            let namespaces = roster.hub.settings.namespaces.iter();
            join_all(namespaces.map(|namespace| follow_secrets(roster, namespace))).await;
        }
    });
    Ok(())
}

async fn follow_secrets(roster: &Arc<Roster>, namespace: &str) {
    let hub = &roster.hub.cluster;
    let secrets = |client| Api::namespaced(client, namespace);
    let labelled = Config::default().labels(MEMBER_SELECTOR);
    let mut changes = Watch::new(&hub.client, secrets, labelled).changes;
    while let Some(change) = changes.next().await {
        match change {
            Change::ListBegan | Change::Skipped(_) => {}
            Change::Listed(secret) | Change::Applied(secret) => roster.run(secret),
            Change::Deleted(key) => roster.remove(&key),
            Change::ListEnded(listed) => {
                roster.retain(namespace, &listed);
                withdraw_orphans(hub, namespace, &listed).await;
            }
        }
    }
}

/// Those of Secrets that lost their label while no operator was watching.
async fn withdraw_orphans(hub: &Cluster, namespace: &str, members: &Listing) {
    if hub.options.dry_run {
        return;
    }
    let api = Api::<MemberCluster>::namespaced(hub.client.clone(), namespace);
    match api.list_metadata(&ListParams::default()).await {
        Ok(shown) => {
            for member in shown.iter().filter(|it| !members.contains(&key_of(*it))) {
                report::withdraw(hub, namespace, &member.name_any()).await;
            }
        }
        Err(error) => warn!(
            namespace,
            error = explain(&error),
            "cannot list MemberClusters"
        ),
    }
}

fn kubeconfig_in(secret: &Secret) -> Option<&[u8]> {
    Some(&secret.data.as_ref()?.get(KUBECONFIG_KEY)?.0)
}

/// Deletes the MemberClusters, and returns a line for each. The members themselves are not touched.
pub async fn uninstall(client: Client, dry_run: bool) -> kube::Result<Vec<String>> {
    let all = Api::<MemberCluster>::all(client.clone());
    let shown = match all.list_metadata(&ListParams::default()).await {
        Err(error) if has_code(&error, 404) => return Ok(Vec::new()),
        listed => listed?,
    };
    let mut done = Vec::new();
    for member in shown {
        if !dry_run {
            Api::<MemberCluster>::namespaced(
                client.clone(),
                &member.namespace().unwrap_or_default(),
            )
            .delete(&member.name_any(), &DeleteParams::default())
            .await?;
        }
        done.push(format!("delete MemberCluster {}", key_of(&member)));
    }
    Ok(done)
}

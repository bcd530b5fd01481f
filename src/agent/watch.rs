//! The watch on this node's pods.

use std::time::Duration;

use kube::{Api, Client, runtime::watcher::Config};

use crate::{
    api::pod::{OCCUPYING, SlimPod},
    runtime::watch::{Watch, WatchStatus},
};

/// Long enough for an API server to restart.
const TOLERATED_OUTAGE: Duration = Duration::from_secs(20);

pub fn pods_on(node: &str, client: &Client) -> Watch<SlimPod> {
    let ours = format!("{OCCUPYING},spec.nodeName={node}");
    // Only a list of any version, in one page, is sure to come from the API server's cache, which
    // has an index by node. etcd has none, so it would hand over every pod of the cluster.
    let mut config = Config::default().fields(&ours).any_semantic();
    config.page_size = None;
    Watch::new(client, Api::all, config)
}

/// Fails once the watch has been down for too long to go on enforcing.
pub fn check(status: &WatchStatus) -> Result<(), String> {
    if status.outage() > TOLERATED_OUTAGE {
        return Err("cannot watch this node's pods, so a new one would get no limits".into());
    }
    Ok(())
}

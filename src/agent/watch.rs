//! The watch on this node's pods.

use std::time::Duration;

use kube::{Api, Client, runtime::watcher::Config};

use crate::{
    api::pod::{OCCUPYING, SlimPod},
    runtime::watch::{Watch, WatchStatus},
};

/// Keeps a list's JSON from setting the agent's peak memory.
const PAGE_SIZE: u32 = 50;
/// Long enough for an API server to restart.
const TOLERATED_OUTAGE: Duration = Duration::from_secs(20);

pub fn pods_on(node: &str, client: &Client) -> Watch<SlimPod> {
    let ours = format!("{OCCUPYING},spec.nodeName={node}");
    let config = Config::default().fields(&ours).page_size(PAGE_SIZE);
    Watch::new(client, Api::all, config)
}

/// Fails once the watch has been down for too long to go on enforcing.
pub fn check(status: &WatchStatus) -> Result<(), String> {
    if status.outage() > TOLERATED_OUTAGE {
        return Err("cannot watch this node's pods, so a new one would get no limits".into());
    }
    Ok(())
}

//! The Pod and Node controllers, which feed the cluster state.

use std::sync::Arc;

use kube::{Api, runtime::watcher::Config};

use super::Colocation;
use crate::{
    api::{
        node::SlimNode,
        pod::{OCCUPYING, SlimPod},
    },
    runtime::{
        cache::Index,
        controller::start_controller,
        watch::Listing,
        watch::{Watch, WatchStatus, key_of},
    },
};

pub fn start(colocation: &Arc<Colocation>) -> Vec<WatchStatus> {
    let cluster = &colocation.cluster;
    vec![
        start_controller(
            cluster,
            Watch::new(&cluster.client, Api::all, Config::default().page_size(250)),
            Nodes(colocation.clone()),
        ),
        start_controller(
            cluster,
            Watch::new(
                &cluster.client,
                Api::all,
                Config::default().fields(OCCUPYING),
            ),
            Pods(colocation.clone()),
        ),
    ]
}

struct Pods(Arc<Colocation>);

impl Index<SlimPod> for Pods {
    fn apply(&self, _: &str, pod: &SlimPod) -> Result<(), String> {
        let model = pod.to_model(&key_of(pod));
        self.0.state.write().put_pod(&pod.spec.node_name, model);
        Ok(())
    }

    fn remove(&self, key: &str) {
        let mut state = self.0.state.write();
        let lender = state
            .pod(key)
            .filter(|(_, pod)| pod.borrows())
            .map(|(node, _)| node.clone());
        state.remove_pod(key);
        drop(state);
        // On a node with no new room, what a BE pod gives back must not be taken again.
        lender.inspect(|node| self.0.shrink_at_once(node));
    }

    fn retain(&self, listed: &Listing) {
        let gone: Vec<_> = self
            .0
            .state
            .read()
            .pod_keys()
            .filter(|key| !listed.contains(key))
            .cloned()
            .collect();
        gone.iter().for_each(|key| self.remove(key));
    }
}

struct Nodes(Arc<Colocation>);

impl Index<SlimNode> for Nodes {
    fn apply(&self, _: &str, node: &SlimNode) -> Result<(), String> {
        let (name, facts) = (key_of(node), node.facts());
        {
            let mut state = self.0.state.write();
            let known = state.put_node(&name, facts);
            // A dry run goes by what it would have published, not by someone else's offers.
            if !self.0.cluster.options.dry_run {
                known.published = node.published();
            }
        }
        self.0.shrink_at_once(&name);
        Ok(())
    }

    fn remove(&self, name: &str) {
        self.0.state.write().remove_node(name);
    }

    fn retain(&self, listed: &Listing) {
        let names = self.0.state.read().node_names();
        names
            .iter()
            .filter(|name| !listed.contains(name))
            .for_each(|name| self.remove(name));
    }
}

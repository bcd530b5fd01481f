//! Closes the meters' windows into a usage report.

use std::collections::BTreeMap;

use super::{node::Node, pod::Pod, pods::Pods};
use crate::{api::report::Report, model::usage::AgentHealth, runtime::now};

/// Without a `node`, whose cgroups could not be found, it tells only of the agent's health.
pub fn take(name: &str, health: AgentHealth, node: Option<&mut Node>, pods: &mut Pods) -> Report {
    let of_pod = |pod: &mut Pod| {
        let containers: BTreeMap<_, _> = (pod.spec.containers.iter().zip(&mut pod.containers))
            .filter_map(|(spec, meter)| Some((spec.name.clone(), meter.take()?.into())))
            .collect();
        (!containers.is_empty()).then(|| (pod.spec.key(), containers))
    };
    let usage = node.and_then(Node::take_usage);
    Report {
        node: name.into(),
        timestamp: now(),
        containers: Some(pods.iter_mut().filter_map(of_pod).collect()),
        node_usage: usage.map(|[node, _]| node.into()),
        pods_usage: usage.map(|[_, pods]| pods.into()),
        agent: Some(health),
    }
}
